"""A release of PyTorch may drop any private name. Then only the feature that needs it may fail."""

import ast
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

GENERATED = Path(__file__).parents[2] / "generated"
# Each private name, with the features that need it.
NEEDED_BY = {
    "_len_torch_dispatch_stack": (),
    "_are_functorch_transforms_active": (),
    "_profiler_enabled": (),
    "_current_level": (),
    "_AutoDispatchBelowAutograd": ("vmap", "func.grad", "compile"),
    "enable_single_level_autograd_function": ("func.grad",),
    "_SingleLevelFunction": ("func.grad",),
}
FEATURES = {
    "forward": lambda loss, x: loss(x),
    "backward": lambda loss, x: torch.autograd.grad(loss(x := x.clone().requires_grad_()), x),
    "vmap": lambda loss, x: torch.vmap(loss)(x),
    "func.grad": lambda loss, x: torch.func.grad(loss)(x),
    "compile": lambda loss, x: FEATURES["backward"](torch.compile(loss, fullgraph=True, backend="aot_eager"), x),
}


def private_names(text):
    nodes = list(ast.walk(ast.parse(text)))
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute) and node.attr.startswith("_")}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names |= {each.name for each in node.names if "._" in f"{node.module}.{each.name}"}
    of_aten = {f"_{op}{suffix}" for op in ("softmax", "log_softmax") for suffix in ("", "_backward_data")}
    return names - {"_C", "__name__", "_replace", *of_aten}  # enable() exists to replace aten's ops


def test_they_are_all_in_one_section():
    for path in GENERATED.rglob("*.py"):
        before, section = path.read_text().split("# ---- PyTorch's private names")
        section, after = section.split("\n# ---- ", 1)
        assert private_names("#" + section) <= {*NEEDED_BY}, path
        assert not private_names(f"{before}# {after}"), path


@pytest.mark.triton
@pytest.mark.parametrize("name", NEEDED_BY)
def test_without_one(load, device, name, tmp_path):
    text = Path(load("auto").__file__).read_text()
    assert text.count(name) == 1
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton" / "softmax_auto.py").write_text(text.replace(name, f"{name}_is_gone"))
    softmax, x = load(tmp_path, f"without_{name}").softmax, torch.randn(2, 3, device=device)
    torch.compiler.reset()
    for feature, use in FEATURES.items():
        if feature in NEEDED_BY[name]:
            with pytest.raises((AttributeError, RuntimeError)):
                use(lambda t: softmax(t, -1).square().sum(), x)
        else:
            got = use(lambda t: softmax(t, -1).square().sum(), x)
            assert_close(got, use(lambda t: t.softmax(-1).square().sum(), x))
