"""Makes one small mistake at a time in a spec's generated sources, and counts those that `verify` catches.

Exits with status 1 if a mutant survives that is not listed in benchmarks/mutation/survivors/.
"""

import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.mutation.judge import AUTO, Verdict, fault_without_a_mutant, judge, population, sample
from benchmarks.mutation.mutants import Mutant
from codegen import SpecError, load_spec
from codegen.chips import CHIPS
from codegen.spec import Spec


def verdicts(
    spec: Spec, target: str, count: int, seed: int, operator: str | None = None
) -> Iterator[tuple[Mutant, Verdict]]:
    """Of the first `count` mutants that compile."""
    for mutant in sample(spec, target, seed):
        if count and operator in (None, mutant.operator):
            verdict = judge(spec, target, mutant)
            if verdict.outcome != "does not compile":
                count -= 1
                yield mutant, verdict


def main() -> int:
    parser = ArgumentParser("python -m benchmarks.mutation", description=__doc__)
    parser.add_argument("--spec", type=Path, default=AUTO, help="default: specs/auto.yaml")
    parser.add_argument("--target", choices=[*CHIPS, "triton"], action="append", help="default: all of them")
    parser.add_argument("--count", type=int, default=70, help="mutants for each target; default: 70")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--operator", help='only this kind of mistake, such as "lost statement"')
    arguments = parser.parse_args()
    try:
        spec = load_spec(arguments.spec)
    except SpecError as error:
        parser.exit(2, f"{error}\n")
    totals: dict[str, Counter[str]] = {}
    for target in arguments.target or spec.targets:
        if fault := fault_without_a_mutant(spec, target):
            parser.exit(2, f"{target} fails without any mutant: {fault}\n")
        totals[target] = Counter()
        for mutant, verdict in verdicts(spec, target, arguments.count, arguments.seed, arguments.operator):
            totals[target][verdict.outcome] += 1
            why = verdict.why.partition("\n")[0][:150]
            print(f"{verdict.outcome.upper()} {target} {mutant}\n    {why}".rstrip(), flush=True)
    print("\n| Target | Possible | Run | Caught | Harmless | Unexplained |\n|---|---|---|---|---|---|")
    for target, found in totals.items():
        counts = [len(population(spec, target)), found.total(), found["caught"], found["harmless"], found["survived"]]
        print(f"| {target} | {' | '.join(map(str, counts))} |")
    return int(any(found["survived"] for found in totals.values()))


if __name__ == "__main__":
    sys.exit(main())
