import subprocess
import sys
import tempfile
from pathlib import Path

from codegen import load_spec
from codegen.arrays import Shape
from codegen.execute.program import load_program
from codegen.generation import generate_target
from codegen.ops.parts import reference_of

ROOT = Path(__file__).parent.parent
SPECS = ROOT / "specs"
ALL_PAIRS = "[fp32, fp16, bf16, {input: fp16, output: fp32}, {input: bf16, output: fp32}]"
SCHEDULES = [(layout, name) for layout in ("ARA", "AR") for name in ("online", "full_load", "recompute")]
SCHEDULES += [("ARA", "auto")]


def spec_of(content=None, **keys):
    """A spec from its text or bytes, or from its keys. It is for every target unless it says otherwise."""
    if content is None:
        keys = {"dtypes": ALL_PAIRS, "targets": "[ascend950, ascend910b, triton]"} | keys
        content = "".join(f"{key}: {value}\n" for key, value in keys.items() if value is not None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "spec.yaml")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_spec(path)


def named(value):
    """A test's id, for a parameter that holds a spec's keys."""
    return " ".join(f"{key}={each}" for key, each in value.items() if each) if isinstance(value, dict) else None


def shipped(stem):
    return load_spec(SPECS / f"{stem}.yaml")


def program(spec, target, only=None):
    return load_program(spec, target, generate_target(spec, target), only)


def passes(checks, most_work=float("inf")):
    """Runs those of `verify`'s checks that cost no more than this."""
    ran = 0
    for check in checks:
        if check.cost <= most_work:
            print(check.name, check.pair, check.shape)  # shown if the check raises
            ran += check.run() is not None
    assert ran >= 5


def compared(spec, pair, x, y):
    """y against the op's reference for x. Has `.passed` and `.ratio`."""
    reference = reference_of(spec)
    return reference.compare(spec, pair, {"y": y}, reference.expected(spec, pair, {"x": x}))


def error_of(kernel, pair, x, *platform):
    """Runs a program on x, which is [A1, R, A0], and compares its y."""
    return compared(kernel.spec, pair, x, kernel.execute(pair, Shape(*x.shape), {"x": x}, *platform)["y"])


def command(*words, cwd=ROOT, **options):
    """Runs `python -m codegen` as a user does, and checks that it shows no traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "codegen", *map(str, words)], cwd=cwd, capture_output=True, text=True, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def succeed(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def snapshot(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
