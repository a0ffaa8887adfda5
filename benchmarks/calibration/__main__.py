"""Prints the simulator's predictions beside the vendor's published measurements."""

from argparse import ArgumentParser

from benchmarks.calibration import calibrate, report

ArgumentParser("python -m benchmarks.calibration", description=__doc__).parse_args()
print(report(calibrate()))
