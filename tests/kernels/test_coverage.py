"""`verify` reaches every line and branch of `auto` in Ascend C, and runs every loop more than once."""

import json
import re
from collections import Counter

import pytest
from support import SCHEDULES, spec_of, succeed

from codegen.chips import CHIPS
from codegen.execute.ascend import programs
from codegen.generation import generate_target
from codegen.verify import ascend

# What no launch can reach, as patterns for "what is missed in which function: the line". Each has its reason.
UNREACHABLE = {
    r"function in \w*Soft[mM]ax\w+: .*\(\) \{\}": "CANN's classes have a default constructor, so ours do too",
    # Schedules and chips share their code, and auto's tiling does not give it all that the others can.
    r"second trip in (ColumnMaxSum|RowMaxSum|ColumnNormalise|RowNormalise|MergeVectors): for \(uint16_t tile": (
        "its online kernel takes one tile at a time"
    ),
    r"ascend910b/backward/.* second trip in Sweep: for \(uint32_t done": "three tensors leave no room for 256 repeats",
    r"ascend950/.* branch 1 in \w*: return plan.Width\(\) <= MAX_WIDTH": (
        "only padding a row can pass the limit, and this chip's limit is whole blocks of any type"
    ),
}

# The same, for the steps and the copies that one spec shares with others which need more of them.
IN_FUSED_OPS = {
    r"\db?/dav\d+/.* in CopyRuns: (for|.*runs\.(rest|count \*))": "a group's results are a few whole runs",
    r"910b/.* branch \d in .*alongTiles =": "no launch was found for this, which softmax reaches",
}
IN_ROWS = {
    r"second trip in \w+: for \(uint16_t vector": "a line of a row is one vector",
    r"910b/.* in (Sweep|PadLastLine): (for \(uint32_t at|uint64_t mask)": "a line of a row is one vector",
    r"910b/.* in Sweep: (for \(uint32_t done|const bool alongTiles)": "UB has no room for that many lines",
    r"in (CopyRuns|CopyFields):": "UB holds fewer rows than one copy takes, and rows that share a copy are short",
}
UNREACHABLE_IN = {
    **dict.fromkeys(["AR online", "AR full_load", "AR recompute"], IN_ROWS),
    **dict.fromkeys(["log_prob", "cross_entropy"], IN_FUSED_OPS),
    "logsumexp": IN_FUSED_OPS | {r"910b/backward/.* in AddJumps": "only the table of rows has a jump of 0"},
    "backward": {r"910b/backward/.* branch 3 in Sweep: const bool alongTiles": "`replaced` leaves no room for that"},
    "attention": {
        **IN_ROWS,
        r"second trip in \w+: for \(uint16_t tile": "its online kernel takes one row at a time",
        r"full_load.h:\d+: second trip in WriteHidden": "its one chunk is the whole row",
        r"second trip in Process: .*round <": "teams that take turns differ by one row at most",
    },
}
LOOP = re.compile(r"^( *)((?:for|while) \((?:[^{}\n]|\n(?= *[^ }])|\{[^\n]*\})*?\) \{)$", re.MULTILINE)
FUNCTION = re.compile(r"^ *(__aicore__|__simd_vf__|__simd_callee__) (static )?inline ")


def with_counted_loops(text):
    """Gives each loop a branch that only its second trip takes. No line moves."""
    counted, loops = LOOP.subn(r"\1if (int trips = 0; true) \2 if (++trips == 2) { ++trips; }", text)
    assert loops == len(re.findall(r"^ *(?:for|while|do)\b", text, re.MULTILINE))
    return counted


def reached(spec, target, folder, monkeypatch):
    """The sources, and how often each line and each branch ran. A template's instances count together."""
    files = {name: text for name, text in generate_target(spec, target).items() if name.endswith((".h", ".asc"))}
    for name, value in {"XDG_CACHE_HOME": folder, "GCOV_PREFIX": folder, "GCOV_PREFIX_STRIP": 99}.items():
        monkeypatch.setenv(name, str(value))
    flags = ["--coverage", f"-fprofile-note={folder}/program-runner.gcno", "-fprofile-exclude-files=/include/"]
    flags += ["-fno-exceptions"]
    sources = {name: with_counted_loops(text) for name, text in files.items()}
    for program in programs(spec, CHIPS[target], sources, flags):
        for check in ascend.checks(program):
            if check.cost < 2_000_000:  # the few larger cases are about rounding, and take no path of their own
                print(check.name, check.pair, check.shape)  # shown if the check raises
                check.run()
    lines, branches = Counter(), Counter()
    for file in json.loads(succeed("gcov", "-b", "--json-format", "-t", "program-runner.gcda", cwd=folder))["files"]:
        name = re.sub(r"\w+/\.\./", "", file["file"])
        for line in file["lines"] if name in files else ():
            lines[name, line["line_number"]] += line["count"]
            for index, branch in enumerate(line["branches"]):
                branches[name, line["line_number"], index, len(line["branches"])] += branch["count"]
    return files, lines, branches


def described(text, number):
    lines = text.splitlines()[:number]
    functions = re.findall(r"\binline .*?(\w+)\(", "\n".join(lines))
    return f"{functions[-1] if functions else ''}: {lines[-1].strip()}"


SPECS = {
    "softmax": {},
    "backward": {"op": "log_softmax", "autograd": True, "adjust": "{from: -inf, to: 0}"},
    "log_prob": {"op": "log_prob", "entropy": True, "scale": True, "autograd": True},
    "attention": {"scale": True, "mask": "drop", "causal": True, "adjust": "{from: -inf, to: 0}", "autograd": True},
    **{f"{layout} {name}": {"layout": layout, "algorithm": name} for layout, name in SCHEDULES[:-1]},
    "cross_entropy": {"op": "cross_entropy", "autograd": True},
    "logsumexp": {"op": "logsumexp", "autograd": True},
    "adjust_softmax_res": {"op": "adjust_softmax_res", "dtypes": "[fp32, fp16]", "adjust": "{from: lowest, to: 0}"},
}


@pytest.mark.parametrize("target", ["ascend950", pytest.param("ascend910b", marks=pytest.mark.full)])
@pytest.mark.parametrize("kind", ["softmax", *(pytest.param(kind, marks=pytest.mark.full) for kind in [*SPECS][1:])])
def test_every_line_branch_and_second_trip(kind, target, tmp_path, monkeypatch):
    spec = spec_of(**{"dtypes": "[fp32, bf16]"} | SPECS[kind])
    files, lines, branches = reached(spec, target, tmp_path, monkeypatch)
    assert {name for name, _ in lines} >= {name for name in files if not name.endswith(("_data.h", "_launch.h"))}
    missed = {}
    for (name, number, index, _), count in branches.items():
        if not count:  # gcov lists a loop's added branch first, since it is in the body
            is_loop = LOOP.match(files[name].splitlines()[number - 1])
            missed[name, number] = "second trip" if index == 0 and is_loop else f"branch {index}"
    missed |= {place: "line" for place, count in lines.items() if not count}
    for name, text in files.items():  # gcov knows nothing of a function that is never called
        for number, line in enumerate(text.splitlines(), 1):
            if FUNCTION.match(line) and (name, number) not in lines:
                missed[name, number] = "function"
    print(f"{sum(map(bool, lines.values()))} of {len(lines)} lines, ", end="")
    print(f"{sum(map(bool, branches.values()))} of {len(branches)} branches")
    shown = [
        f"{target}/{name}:{number}: {what} in {described(files[name], number)}"
        for (name, number), what in missed.items()
    ]
    excused = UNREACHABLE | UNREACHABLE_IN.get(kind, {})
    unexplained = [line for line in shown if not any(re.search(pattern, line) for pattern in excused)]
    assert not unexplained, "\n".join(unexplained)
