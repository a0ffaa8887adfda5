"""A quick sample of `python -m benchmarks.mutation`."""

import pytest
from support import ROOT, shipped

from benchmarks.mutation.__main__ import verdicts
from benchmarks.mutation.harmless import harmless_for
from benchmarks.mutation.judge import judge, population
from benchmarks.mutation.mutants import mutants_of
from codegen import load_spec


@pytest.mark.parametrize(
    ("stem", "target"),
    [("auto", "ascend950"), pytest.param("log_prob", "ascend910b", marks=pytest.mark.full), ("log_prob", "triton")],
)
def test_a_wrong_instruction_is_caught(stem, target):
    """This kind of mistake changes the arithmetic, so the sample needs no new labels when the templates change."""
    found = list(verdicts(shipped(stem), target, count=1, seed=0, operator="wrong instruction"))
    assert [verdict.outcome for _, verdict in found] == ["caught"], found


@pytest.mark.full
def test_a_mistake_in_the_mean_of_the_losses_is_caught():
    spec = shipped("cross_entropy")
    mutants = (each for each in population(spec, "ascend950") if each.function == "SumVectors")
    verdict = judge(spec, "ascend950", next(each for each in mutants if each.becomes == "if (false) {"))
    assert verdict.outcome == "caught" and "mean and sum" in verdict.why, verdict


@pytest.mark.parametrize("targets", [["ascend950", "ascend910b"], ["triton"]], ids=["ascend", "triton"])
def test_each_listed_survivor_still_exists(targets):
    specs = [shipped(stem) for stem in ("auto", "log_prob", "attention", "cross_entropy")]
    specs.append(load_spec(ROOT / "benchmarks/specs/logsumexp.yaml"))
    mutants = [(spec.name, mutant) for spec in specs for target in targets for mutant in population(spec, target)]
    assert [entry for entry in harmless_for(targets[0]) if not any(entry.covers(*each) for each in mutants)] == []


def test_a_mutant_changes_code_only_and_keeps_its_rank_when_lines_move():
    text = 'int Rows(int a, int b)\n{\n    return Log("a + b", a + b);  // a + b\n}\n'
    (mutant,), (moved,) = (list(mutants_of("a.h", source)) for source in (text, "\n\n" + text))
    assert mutant.applied({"a.h": text})["a.h"] == text.replace(", a + b)", ", a - b)")
    assert (mutant.function, mutant.rank("0")) == ("Rows", moved.rank("0"))
