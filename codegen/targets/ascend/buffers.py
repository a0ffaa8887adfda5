"""The buffers that a kernel holds in UB.

This table is the one source of a class's members, its InitBuffer calls, the tiling's budget and the limit on `chunk.r`.
`templates/ascend/buffers.j2` spells its rows in C++.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from itertools import groupby


class Length(Enum):
    """How many values one array of a buffer has."""

    ELEMENTS = "elements"  # of the largest chunk
    LINE = "line"  # the elements of one line
    SLICES = "slices"  # one for each slice of a group of tiles, in whole vectors
    STATS = "stats"  # one for each slice of a chunk, or for each position in its lines
    SECTIONS = "sections"  # STATS, with room to transpose them if the tiles are packed
    TREE = "tree"  # STATS for each level of a pairwise sum
    PARTIALS = "partials"  # one statistic of every part of a tile
    ROW_VECTORS = "row_vectors"  # a vector for each row of a group
    ROW_BLOCKS = "row_blocks"  # a 32-byte block for each row, in whole vectors
    BLOCK = "block"  # 32 bytes


class Type(Enum):
    X = "x"
    Y = "y"
    FLOAT = "float"
    OFFSET = "offset"
    BYTE = "byte"
    MASK = "mask"  # of an added mask, for which the tiling always leaves the room of fp32


class Slots(Enum):
    """How many buffers a queue has."""

    ONE = "one"
    DOUBLE = "double"
    TRIPLE = "triple"
    TILED = "tiled"  # one or two, as the tiling says
    RING = "ring"  # two or more, as the tiling says
    MOST = "most"  # the most that a ring can have


class Need(Enum):
    """A launch in which a buffer is needed, for one that others can do without."""

    PACKED = "packed"
    NARROW = "narrow"  # x has 16 bits
    NARROW_MASK = "narrow_mask"  # an added mask has 16 bits, and so leaves half of its room unused
    TEAM = "team"
    BATCHED = "batched"
    BY_ROW = "by_row"
    SHARED_LINES = "shared_lines"
    WIDE = "wide"  # a line has a whole vector or more
    WIDE_OR_PACKED = "wide_or_packed"


@dataclass(frozen=True)
class Buffer:
    name: str
    holds: str
    length: Length
    type: Type = Type.FLOAT
    arrays: int = 1
    position: str = "VECCALC"
    slots: Slots | None = None  # None for a buffer outside any queue
    need: Need | None = None
    budgeted: Type | None = None  # where the tiling leaves room for a wider type
    shared: bool = False  # a member of the base class, whose steps use it
    mask: Type | None = None  # of the mask that follows its arrays

    @property
    def is_multiple(self) -> bool:
        return self.slots not in (None, Slots.ONE)

    @property
    def depth(self) -> Slots:
        """How many of a queue's buffers may wait in it. Only copies in run ahead."""
        if self.position != "VECIN" or self.slots is None:
            return Slots.ONE
        return {Slots.TILED: Slots.DOUBLE, Slots.RING: Slots.MOST}.get(self.slots, self.slots)


@dataclass(frozen=True)
class Table:
    """One kernel's buffers, in the order in which they lie in UB."""

    buffers: tuple[Buffer, ...]

    def __iter__(self) -> Iterator[Buffer]:
        return iter(self.buffers)

    @property
    def first(self) -> Buffer:
        return self.buffers[0]

    @property
    def last(self) -> Buffer:
        return self.buffers[-1]

    @property
    def own(self) -> list[Buffer]:
        return [buffer for buffer in self if not buffer.shared]

    @property
    def budgeted(self) -> "Table":
        """The tiling counts two or more fp32 masks. Where they have 16 bits, that leaves room to widen one."""
        return Table(tuple(buffer for buffer in self if buffer.need is not Need.NARROW_MASK))

    def with_bank_gap(self, need: Need | None = None) -> "Table":
        """The chunks first, then one block, then the rest.

        On A2/A3, two operands that lie a multiple of 512 bytes apart share their banks, and take twice as long to read.
        """
        chunks = [buffer for buffer in self if buffer.length is Length.ELEMENTS]
        gap = Buffer("bankGap", "keeps the statistics off the chunks' banks, for speed", Length.BLOCK, need=need)
        return Table((*chunks, gap, *(buffer for buffer in self if buffer not in chunks)))

    def by_need(self) -> list[tuple[Need | None, list[Buffer]]]:
        return [(need, list(neighbours)) for need, neighbours in groupby(self, lambda buffer: buffer.need)]

    def bytes(self, values: Mapping[Length | Type | Slots | Need, int]) -> int:
        """The UB that the table takes. `values` has each length, size of a type and count, and 1 for each need."""
        return sum(
            values[buffer.slots or Slots.ONE]
            * values[buffer.length]
            * (buffer.arrays * values[buffer.budgeted or buffer.type] + (values[buffer.mask] if buffer.mask else 0))
            for buffer in self
            if buffer.need is None or values.get(buffer.need)
        )
