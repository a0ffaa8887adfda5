"""A kernel class takes its two types as template arguments, so a user can try a pair that the spec does not have."""

import pytest
from support import spec_of

import codegen
from codegen.chips import ASCEND950
from codegen.errors import KernelFault
from codegen.execute.build import build

ENTRY = "softmax_ara_online_fp16.asc"


def entry_with(types, **keys):
    files = codegen.generate(spec_of(algorithm="online", dtypes="fp16", targets="ascend950", **keys))
    files = {path.removeprefix("ascend950/"): text for path, text in files.items()}
    main = files[ENTRY].replace("<half, half>", f"<{types}>") + "int main() {}\n"
    return build(files | {"main.cpp": main}, "main.cpp", ASCEND950)


@pytest.mark.parametrize(
    ("types", "keys"),
    [("float, float", {}), ("half, float", {}), ("bfloat16_t, bfloat16_t", {"adjust": "{from: lowest, to: 0}"})],
)
def test_a_pair_that_could_be_wrong_does_not_compile(types, keys):
    with pytest.raises(KernelFault, match="add this pair of types to the spec's dtypes"):
        entry_with(types, **keys)


def test_the_other_16_bit_type_still_compiles():
    assert entry_with("bfloat16_t, bfloat16_t").exists()
