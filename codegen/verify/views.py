"""The views and dims that a PyTorch module is tried on, forward and backward."""

from codegen.execute.pytorch.views import View

# With these values a slice of 200 is a long one, and a few tiles fill the GPU. A module takes those that it has.
SMALL_GPU = {
    "CHUNK_R": 16,
    "CHUNK_ELEMENTS": 256,
    "SMALLEST_TILE": 32,
    "LARGEST_TILE": 256,
    "LONGEST_UNPEELED": 32,
    "SMALL_BYTES": 4096,
    "FEW_ROWS": 2,
    "ENOUGH_TILES": 2,
    "BUSY_PROGRAMS": 6,
    "MAX_PARTS": 4,
    "BATCH_CHUNKS": 8,
    "TILE_ELEMENTS": 256,
    "MAP_ELEMENTS": 128,
    "SHORTEST_SKIPPED": 128,
    "PART_CHUNKS": 1,
}
CHANNELS_LAST = (0, 2, 3, 1)
FAR = 2**30  # two such strides wrap a 32-bit offset

VIEWS = {
    **{f"dim {dim} of 4": View.ordered((2, 3, 4, 5), dim) for dim in (0, 2, 3, -1, -3, -4)},
    "vector": View.ordered((7,), 0),
    "scalar": View((), (), -1),
    "dims of 1": View((3, 1, 5, 1), (5, 77, 1, 3), 2),
    "R of 1": View((3, 1, 8), (8, 5, 1)),
    # In each of these, one size or stride alone spoils the alignment.
    "padded rows": View((4, 64), (67, 1)),
    "cut rows": View((4, 61), (64, 1)),
    "padded rows, two dims": View((2, 3, 16), (64, 17, 1), 2),
    "padded rows, outer dim": View((2, 3, 16), (67, 16, 1), 2),
    "padded columns": View((4, 64), (67, 1), 0),
    "cut columns": View((2, 8, 13), (128, 16, 1)),
    "padded slabs": View((3, 8, 16), (131, 16, 1)),
    "offset by one": View((3, 8, 16), (128, 16, 1), offset=1),
    "transposed": View((8, 16), (1, 8)),
    "transposed, dim 0": View((8, 16), (1, 8), 0),
    "transposed, odd R": View((16, 13), (1, 16)),
    "transposed, odd A0": View((16, 13), (1, 16), 0),
    "transposed, middle dim": View.ordered((8, 5, 3), 1, (2, 1, 0)),
    "channels-last": View.ordered((2, 8, 4, 4), 1, CHANNELS_LAST),
    "channels-last, odd": View.ordered((2, 70, 3, 3), 1, CHANNELS_LAST),
    "channels-last, long": View.ordered((1, 2101, 3, 3), 1, CHANNELS_LAST),
    "shifted logits": View((3, 4, 24), (120, 24, 1), -1),
    "every other": View((3, 5, 6), (224, 32, 2)),
    "expanded": View((3, 5, 8), (8, 0, 1)),
    "all expanded": View((3, 8), (0, 0)),
    "three outer dims": View.ordered((2, 3, 4, 5), -1, CHANNELS_LAST),
    "two inner dims": View.ordered((5, 3, 4), 0, (0, 2, 1)),
    "far slabs": View((3, 8), (FAR, 1)),
    "far positions": View((3, 8), (FAR, 1), 0),
    "far columns": View((8, 3), (1, FAR), 0),
}

# These run with SMALL_GPU. Their R is at most its LARGEST_TILE, so that full_load takes them.
LONG_VIEWS = {
    "rows": View.ordered((2, 200)),
    "unaligned rows": View.ordered((5, 203)),
    "rows one past a chunk": View.ordered((2, 193)),
    "padded rows": View((2, 203), (204, 1)),
    "rows offset by one": View((2, 203), (203, 1), offset=1),
    "every other of a row": View((2, 203), (411, 2)),
    "shifted logits": View((2, 2, 203), (609, 203, 1), -1),
    "shifted by 8": View((2, 2, 203), (2030, 203, 1), -1),
    "padded rows, two dims": View((2, 2, 203), (414, 204, 1), -1),
    "one row": View.ordered((1, 215)),
    "columns": View.ordered((7, 150, 3)),
    "few columns": View.ordered((2, 150, 5)),
    "columns of two tiles": View.ordered((1, 136, 40)),
    "transposed": View((3, 203), (1, 3)),
    "channels-last": View.ordered((2, 136, 2, 4), 1, CHANNELS_LAST),
    "far positions": View((130, 2), (FAR // 64, 1), 0),
}
LONGER_VIEWS = {"longer rows": View.ordered((2, 520)), "rows of two batches": View.ordered((2, 2100))}

# `causal` hides whole chunks only where there are more queries than a chunk is long. The second splits each row.
TINY_CHUNKS = {"CHUNK_ELEMENTS": 8, "SMALLEST_TILE": 8, "LARGEST_TILE": 16, "SMALL_BYTES": 0, "PART_CHUNKS": 2}
MANY_QUERIES = View.ordered((19, 32))
HIDDEN_CHUNKS = {
    "hidden chunks": SMALL_GPU | TINY_CHUNKS,
    "hidden chunks of a part": SMALL_GPU | TINY_CHUNKS | {"ENOUGH_TILES": 20, "FEW_ROWS": 20, "BUSY_PROGRAMS": 38},
}

# Their loads and stores lie along different axes, so the compiler passes a tile through shared memory.
THROUGH_SHARED_MEMORY = (View((2048, 2048), (1, 2048)), View.ordered((32, 2048, 8, 8), 1, CHANNELS_LAST))

FOR_EVERY_PAIR = {"padded rows", "transposed", "channels-last", "unaligned rows"}
