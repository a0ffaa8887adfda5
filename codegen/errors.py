"""Errors that a user can mend. The command line prints them without a traceback and exits with status 2."""


class CodegenError(Exception):
    """Something is wrong with what the user passed, or with what is installed."""


class SpecError(CodegenError, ValueError):
    """A spec cannot be read, or asks for something that cannot work."""


class InputError(CodegenError, ValueError):
    """A kernel cannot take the given tensor, shape, axis or target."""


class KernelFault(CodegenError):
    """A kernel did not build, or broke a rule of the CPU model. For `verify` that is a finding, with status 1."""


class Refused(InputError):
    """A kernel's own host code turned a shape down."""


class Trouble(CodegenError):
    """Something outside the kernel went wrong, such as a full disk or a compiler crash. It is never a finding."""
