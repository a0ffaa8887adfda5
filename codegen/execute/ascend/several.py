"""log_prob with several indices for each slice, from two launches, as the PyTorch package makes it."""

import numpy as np

from codegen.arrays import Arrays, Shape
from codegen.execute.ascend import AscendProgram
from codegen.ops.fused import IGNORE_INDEX
from codegen.ops.parts import AnyPair
from codegen.ops.softmax.reference import scale_of


def execute(program: AscendProgram, pair: AnyPair, shape: Shape, inputs: Arrays) -> Arrays:
    """`index` is [A1, K, A0], and each entry is a class or ignored. The second launch takes each as a slice."""
    ignored = inputs["index"] == inputs.get("ignore_index", IGNORE_INDEX.default)
    marked = inputs | {"index": np.where(ignored.all(1), -1, 0).astype(np.int64), "ignore_index": np.asarray(-1)}
    outputs = program.execute(pair, shape, marked)
    picked = np.take_along_axis(inputs["x"], np.where(ignored, 0, inputs["index"]), 1)
    alone = marked | {"x": picked, "index": np.zeros(picked.size, np.int64)}
    found = program.execute(pair, Shape(picked.size, 1, 1), alone)
    own_max, own_log_sum = (found[name].reshape(picked.shape).astype(np.float64) for name in ("x_max", "log_sum"))
    x_max, log_sum = outputs["x_max"][:, None], outputs["log_sum"][:, None]
    with np.errstate(all="ignore"):
        log_prob = np.where(np.isfinite(log_sum), (own_max - x_max) * scale_of(inputs) + own_log_sum - log_sum, np.nan)
        return outputs | {"log_prob": np.where(ignored, 0, log_prob).astype(np.float32)}
