"""The cores, clock and L2 of each SoC, from the platform files of CANN's runtime (commit 681ef76)."""

import re

from codegen.chips import family_of, plain_name
from codegen.errors import InputError
from codegen.machines import Machine

# (vector cores, GHz, MiB of L2), and the SoCs that have them, without "Ascend".
_GROUPS = {
    (8, 1.65, 16): "950PR_950z",
    (16, 1.65, 32): "950DT_950x 950DT_950y",
    (56, 1.65, 96): "950PR_957d",
    (56, 1.65, 112): "950PR_957b 950PR_957bx 950PR_957c 950DT_9573 950DT_9574 950DT_9577 950DT_9578",
    (56, 1.65, 128): "950PR_9579 950DT_9571 950DT_9572 950DT_9575 950DT_9576",
    (64, 1.65, 112): "950PR_958b 950DT_9583 950DT_9584 950DT_9587 950DT_9588",
    (64, 1.65, 128): "950PR_9589 950DT_9581 950DT_9581x 950DT_9582 950DT_9582x 950DT_9585 950DT_9586",
    (72, 1.8, 128): "950PR_9599 950DT_9591 950DT_9592 950DT_9595 950DT_9596 950DT_95A1 950DT_95A2",
    (40, 1.5, 96): "910B4",
    (40, 1.5, 168): "910B4-1 910_9362 910_9363",
    (40, 1.8, 192): "910B3 910_9372",
    (48, 1.8, 192): "910B2 910B2C 910_9381 910_9382",
    (48, 1.85, 192): "910B1 910_9391 910_9392",
}
SOCS = {f"Ascend{name}": figures for figures, names in _GROUPS.items() for name in names.split()}


def machine_of(soc: str) -> Machine:
    """Its family's machine, with this SoC's cores, clock and L2."""
    chip = family_of(soc)
    for name, (cores, clock, l2) in SOCS.items():
        older = re.sub("950(PR|DT)", "910", name)  # as CANN 8.5 calls it
        if chip and plain_name(soc) in (plain_name(name), plain_name(older)):
            return Machine(chip).changed({"cores": cores, "clock_ghz": clock, "l2_mib": l2})
    if chip:
        family = ", ".join(sorted(name for name in SOCS if family_of(name) is chip))
        raise InputError(f"--soc {soc!r} is no single SoC whose figures are known; those of {chip.title} are {family}")
    raise InputError(f"--soc {soc!r} is no SoC of a supported chip; write one such as Ascend910B4 or Ascend950PR_9579")
