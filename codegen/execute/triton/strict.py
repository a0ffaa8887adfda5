"""Makes Triton's interpreter report what would go wrong on a GPU, where by itself it would carry on.

This changes Triton for the whole process.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np
import torch
from triton.runtime import interpreter

_storages: list[tuple[int, int]] = []  # the first and the last address of each tensor of the current launch


def make_strict() -> None:
    # New tensors start as NaN. Reused memory often holds the right answer, from the case before.
    torch._C._set_deterministic_algorithms(True)
    _note_launches()
    _check_accesses("create_masked_load", "load", mask_at=0)
    _check_accesses("create_masked_store", "store", mask_at=1)
    _check_hints()
    _sum_pairwise()


@contextmanager
def only_end_programs() -> Iterator[None]:
    """Each launch runs its first and its last program, and no other."""
    builder, launch = interpreter.interpreter_builder, interpreter.GridExecutor.__call__
    set_size, set_index = builder.set_grid_dim, builder.set_grid_idx

    def shortened(executor: Any, *args: Any, **kwargs: Any) -> None:
        programs, executor.grid = executor.grid[0], (2,)
        with (
            mock.patch.object(builder, "set_grid_dim", lambda *_: set_size(programs, 1, 1)),
            mock.patch.object(builder, "set_grid_idx", lambda x, y, z: set_index(x * (programs - 1), y, z)),
        ):
            launch(executor, *args, **kwargs)

    with mock.patch.object(interpreter.GridExecutor, "__call__", shortened):
        yield


def _note_launches() -> None:
    launch = interpreter.GridExecutor.__call__

    def noted(executor: Any, *args: Any, **kwargs: Any) -> None:
        storages = [value.untyped_storage() for value in (*args, *kwargs.values()) if isinstance(value, torch.Tensor)]
        _storages[:] = [(storage.data_ptr(), storage.data_ptr() + storage.nbytes() - 1) for storage in storages]
        grid = executor.grid if isinstance(executor.grid, tuple) else ()
        assert all(size <= 65535 for size in grid[1:]), f"[grid] a GPU cannot launch the grid {grid}"
        launch(executor, *args, **kwargs)

    interpreter.GridExecutor.__call__ = noted


def _check_accesses(method: str, kind: str, mask_at: int) -> None:
    access = getattr(interpreter.InterpreterBuilder, method)

    def checked(builder: Any, pointers: Any, *args: Any, **kwargs: Any) -> Any:
        used = pointers.data[np.broadcast_to(args[mask_at].data, pointers.data.shape).astype(bool)]
        if used.size:
            lowest, highest = int(used.min()), int(used.max())
            inside = any(first <= lowest and highest <= last for first, last in _storages)
            assert inside, f"[stray-access] a {kind} reaches outside the tensors of its launch"
        return access(builder, pointers, *args, **kwargs)

    setattr(interpreter.InterpreterBuilder, method, checked)


def _check_hints() -> None:
    set_attribute = interpreter.TensorHandle.set_attr

    def checked(handle: Any, key: str, value: Any) -> None:
        """tl.multiple_of is about the first value of each run of consecutive ones."""
        if key == "tt.divisibility":
            values = handle.data.astype(np.int64)
            step = handle.get_element_ty().primitive_bitwidth // 8 if handle.dtype.is_ptr() else 1
            for axis, multiple in enumerate(value):
                firsts = values[np.diff(values, axis=axis, prepend=values.take([0], axis)) != step]
                assert not (firsts % int(multiple)).any(), f"[misaligned] tl.multiple_of(..., {multiple}) is not true"
        set_attribute(handle, key, value)

    interpreter.TensorHandle.set_attr = checked


def _sum_pairwise() -> None:
    """A GPU adds a block's values in a tree. NumPy does so only along a contiguous axis, and drifts along another."""
    add_up = interpreter.ReduceOps.sum

    def pairwise(reduction: Any, block: Any) -> Any:
        if reduction.axis == 0:
            block.handle.data = np.asfortranarray(block.handle.data)
        total = add_up(reduction, block)
        block.handle.data = np.ascontiguousarray(block.handle.data)  # loads and stores take only this order
        total.handle.data = np.ascontiguousarray(total.handle.data)
        return total

    interpreter.ReduceOps.sum = pairwise
