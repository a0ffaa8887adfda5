"""The simulator shows the effects that the vendor measured, and skipping the data does not change a prediction."""

import re
import sys
from statistics import geometric_mean

import pytest
from support import ROOT, spec_of, succeed

from benchmarks import calibration
from benchmarks.calibration import predict
from benchmarks.calibration.rows import ELEMENTWISE
from codegen.arrays import Shape
from codegen.chips import ASCEND950, CHIPS
from codegen.explain.measure import Meter
from codegen.explain.simulate import Recording, copy_us
from codegen.generation import generate_target
from codegen.machines import TABLES, Constant, Machine

each_chip = pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
AUTO = spec_of(algorithm="auto", dtypes="[fp16]")
SPLIT = Shape(1, 200000, 3)  # too long for one core, so the cores meet at SyncAll


@pytest.mark.full
@each_chip
def test_timing_alone_predicts_what_the_full_model_does(chip):
    quick, full = (Meter(AUTO, chip, recording=kind) for kind in (Recording.ONLY_TIMING, Recording.WITH_CHECKS))
    for shape in [Shape(3, 5, 7), Shape(500, 931, 1), Shape(30000, 3, 1), Shape(2, 700, 300), SPLIT]:
        ours, theirs = (dict(vars(meter.measure(AUTO.dtypes[0], shape))) for meter in (quick, full))
        assert ours.pop("vector_functions_us") == pytest.approx(
            theirs.pop("vector_functions_us")
        )  # summed in another order
        assert ours == theirs


@each_chip
def test_the_parts_of_a_prediction_agree(chip):
    found = Meter(AUTO, chip).measure(AUTO.dtypes[0], SPLIT, spans_a_pipe=10**6)
    assert chip.needs_scratch or "ColumnMaxSum" in found.vector_functions_us  # a member of a class template
    work = {name: us for name, us in found.busy_us.items() if name != "launch"}
    assert max(work.values()) < found.predicted_us - found.busy_us["launch"]
    assert found.predicted_us == max(span.end_us for span in found.spans)
    assert 2 * SPLIT.size <= found.memory_bytes_read < 2.1 * SPLIT.size  # x comes from memory once, and y stays in L2
    assert found.memory_bytes_written == 0

    first = {}
    for span in found.spans:
        first.setdefault((span.core, span.name if span.name == "SyncAll" else span.pipe), span)
    meetings = [first[core, "SyncAll"] for core in range(found.cores)]
    assert len({span.end_us for span in meetings}) == 1
    for core, meeting in enumerate(meetings):
        assert first[core, "copy in"].end_us <= first[core, "copy out"].start_us < meeting.start_us < meeting.end_us


@each_chip
def test_each_assumed_constant_costs_time(chip):
    meter = Meter(AUTO, chip)

    def total(changed):
        shapes = [Shape(1, 64, 1), Shape(500, 931, 1), SPLIT]
        return sum(
            meter.measure(AUTO.dtypes[0], shape, Machine(chip).changed(changed)).predicted_us for shape in shapes
        )

    usual = total({})
    for name, constant in TABLES[chip].items():
        if constant.origin == "assumed":
            assert total({name: 10 * constant.value}) > usual, name


@each_chip
def test_a_second_read_comes_from_l2_only_if_it_fits(chip):
    def passes(columns, count):
        return predict(chip, f"copy {chip.cores} {columns} 64 1024 1 {count}")

    once, twice = passes(1024, 1), passes(1024, 2)
    assert twice.memory_bytes_read == once.memory_bytes_read == 12288 * 1024 * 2
    assert twice.predicted_us - once.predicted_us < once.busy_us["memory"] / 2
    assert passes(9216, 2).memory_bytes_read == 2 * 12288 * 9216 * 2


@each_chip
def test_inputs_that_bypass_l2_leave_it_to_the_output(chip):
    cached, bypassed = (predict(chip, f"add {chip.cores} 16384 2 {bypass}") for bypass in (0, 1))
    assert bypassed.memory_bytes_written == 0 < cached.memory_bytes_written
    assert bypassed.predicted_us < cached.predicted_us
    assert cached.limited_by == "memory"


@each_chip
def test_a_second_buffer_hides_the_waits_of_one_core(chip):
    single, double = (predict(chip, f"add 1 16384 {buffers} 0") for buffers in (1, 2))
    assert double.predicted_us < single.predicted_us
    assert double.limited_by == "copy_in" and double.predicted_us == pytest.approx(double.busy_us["copy_in"], rel=0.05)


def test_vector_functions_rank_as_the_vendor_measured():
    for order in [
        ["two_rows 1", "two_rows_updating 1", "one_row_updating 1", "step_by_step 1"],
        ["gelu 64 64 1", "two_loops 64 1", "one_loop 64 64 1"],
    ]:
        times = [predict(ASCEND950, launch).busy_us["vector"] for launch in order]
        assert times == sorted(set(times))


@pytest.mark.parametrize("row", ELEMENTWISE, ids=lambda row: f"{row.chip.target} {row.name}")
def test_a_copy_is_predicted_within_a_tenth_of_the_measured_elementwise_op(row):
    assert copy_us(Machine(row.chip), int(row.launch), int(row.launch)) == pytest.approx(row.measured, rel=0.1)


@each_chip
def test_a_copy_pays_for_writes_only_once_they_leave_l2(chip):
    machine, size = Machine(chip), 8 << 20
    only_read, both = copy_us(machine, size, 0), copy_us(machine, size, size)
    assert only_read < both < 1.1 * only_read
    assert copy_us(machine.changed({"l2_mib": 1}), size, size) > 1.5 * both


@each_chip
def test_the_tiling_is_rendered_from_the_simulators_table(chip, monkeypatch):
    def read_rate():
        text = generate_target(AUTO, chip.target)["softmax_v2_tiling.h"]
        return int(re.search(r"READ_BYTES_PER_CYCLE = (\d+)", text)[1])

    usual = read_rate()
    monkeypatch.setitem(TABLES[chip], "read_tbps", Constant(2 * TABLES[chip]["read_tbps"].value, "assumed", ""))
    assert read_rate() == pytest.approx(2 * usual, abs=1)


@pytest.mark.full
def test_every_row_is_within_15_percent_and_the_manual_has_the_errors():
    errors = calibration.errors(calibration.calibrate())
    assert max(map(abs, errors.values())) < 0.15
    assert calibration.tables()["summary"] in (ROOT / "docs/simulator.md").read_text()
    unfitted = [abs(error) for row, error in errors.items() if not row.fitted]
    quoted = f"{sum(unfitted) / len(unfitted):.1%} on average, and by at most {max(unfitted):.1%}, on {len(unfitted)} "
    assert quoted in (ROOT / "README.md").read_text()


@pytest.mark.full
def test_the_benchmark_compares_each_measured_shape():
    text = succeed(sys.executable, "-m", "benchmarks", "--target", "ascend910b", "--sources", "generated", cwd=ROOT)
    comparison, summary = text.split("## ")[1:]
    rows = [[cell.strip() for cell in line.split("|")[-5:-1]] for line in comparison.splitlines() if "| [" in line]
    speedups = [float(measured) / float(ours) for ours, _, measured, _ in rows if measured]
    assert (len(rows), len(speedups)) == (20, 13)
    over_a_copy, speedup = map(float, re.findall(r"\| ([\d.]+) \(", summary))
    assert over_a_copy == pytest.approx(geometric_mean(float(row[1]) for row in rows), abs=0.01)
    assert speedup == pytest.approx(geometric_mean(speedups), abs=0.01)
