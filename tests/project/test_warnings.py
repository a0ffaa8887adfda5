from support import spec_of

from codegen.cli import warnings


def test_an_entry_that_is_another_specs_backward_gets_a_warning():
    specs = [spec_of(name="a", dtypes="fp32", autograd="true"), spec_of(name="a_backward", dtypes="fp32")]
    (warning,) = warnings.about(specs)
    assert "also exports a_backward_fp32;" in warning
