"""Makes one small mistake at a time in the generated `auto` sources, and counts those that `verify` catches.

Exits with status 1 if a mutant survives that is not listed in benchmarks/mutation/survivors/.
"""

import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator

from benchmarks.mutation.judge import SPEC, Verdict, fault_without_a_mutant, judge, population, sample
from benchmarks.mutation.mutants import Mutant


def verdicts(target: str, count: int, seed: int, operator: str | None = None) -> Iterator[tuple[Mutant, Verdict]]:
    """Of the first `count` mutants that compile."""
    for mutant in sample(target, seed):
        if count and operator in (None, mutant.operator):
            verdict = judge(target, mutant)
            if verdict.outcome != "does not compile":
                count -= 1
                yield mutant, verdict


def main() -> int:
    parser = ArgumentParser("python -m benchmarks.mutation", description=__doc__)
    parser.add_argument("--target", choices=SPEC.targets, action="append", help="default: all of them")
    parser.add_argument("--count", type=int, default=70, help="mutants for each target; default: 70")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--operator", help='only this kind of mistake, such as "lost statement"')
    arguments = parser.parse_args()
    totals: dict[str, Counter[str]] = {}
    for target in arguments.target or SPEC.targets:
        if fault := fault_without_a_mutant(target):
            parser.exit(2, f"{target} fails without any mutant: {fault}\n")
        totals[target] = Counter()
        for mutant, verdict in verdicts(target, arguments.count, arguments.seed, arguments.operator):
            totals[target][verdict.outcome] += 1
            why = verdict.why.partition("\n")[0][:150]
            print(f"{verdict.outcome.upper()} {target} {mutant}\n    {why}".rstrip(), flush=True)
    print("\n| Target | Possible | Run | Caught | Harmless | Unexplained |\n|---|---|---|---|---|---|")
    for target, found in totals.items():
        counts = [len(population(target)), found.total(), found["caught"], found["harmless"], found["survived"]]
        print(f"| {target} | {' | '.join(map(str, counts))} |")
    return int(any(found["survived"] for found in totals.values()))


if __name__ == "__main__":
    sys.exit(main())
