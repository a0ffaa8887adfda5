"""Prints the simulator's predictions beside the vendor's published measurements."""

from argparse import ArgumentParser

from benchmarks.calibration import calibrate, constants_table, report

ArgumentParser("python -m benchmarks.calibration", description=__doc__).parse_args()
print(f"## Constants\n\n{constants_table()}\n\n## Calibration\n", flush=True)
print(report(calibrate()))
