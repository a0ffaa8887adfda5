"""The fields of a softmax tiling struct. They depend on the layout and the algorithm alone, and are promises."""

from typing import NamedTuple

from codegen.spec import SoftmaxSpec


class TilingField(NamedTuple):
    name: str
    meaning: str
    value: str  # in the host tiling, where `best` is the chosen plan


def tiling_fields(spec: SoftmaxSpec) -> list[TilingField]:
    auto, full_load = spec.algorithm == "auto", spec.algorithm == "full_load"
    has_a0 = not spec.rows_only
    cann_fields_only = (spec.layout, spec.algorithm) == ("ARA", "online")
    teams = "DivUp(tiling.totalTiles, tiling.tilesPerCore)"
    width = (
        ("columns in a tile, in whole 32-byte blocks; past A0, room for folded rows", "best.group * best.Width()")
        if cann_fields_only
        else ("columns in a tile: A0, or whole 32-byte blocks", "best.pitch")
    )
    chunked = not auto and not full_load
    rows = [
        (True, "totalRLen", "R", "r"),
        (has_a0, "totalA0Len", "A0", "a0"),
        (True, "totalTiles", *(("A1 x tileA0Outer", "a1 * Across(best)") if has_a0 else ("A", "a1"))),
        (True, "tilesPerCore", "the last core may have fewer", "PerCore(best)" if has_a0 else "PerCore()"),
        (True, "usedCoreNums", "cores to launch", f"{teams} * best.parts" if auto else teams),
        (has_a0, "tileA0Outer", "tiles along A0", "Across(best)"),
        (has_a0, "tileA0Len", *width),
        (has_a0, "tileA0Tail", "columns in the last of them", "a0 - (Across(best) - 1) * best.pitch"),
        (not full_load, "rChunkFactor", "length of a chunk along R", "best.chunkRows"),
        (chunked, "rChunkTotalLoop", "chunks in a tile", "Chunks(best)"),
        (chunked, "rChunkTail", "length of the last of them", "r - (Chunks(best) - 1) * best.chunkRows"),
        (not cann_fields_only, "tilesPerGroup", "tiles that one buffer holds", "best.group"),
        (
            not cann_fields_only and (has_a0 or full_load),
            "rowsPerLine",
            "steps along R that lie side by side in a line of UB",
            "best.rowsPerLine",
        ),
        (spec.algorithm == "recompute", "treeLevels", "sums that the pairwise tree holds", "BitLength(Chunks(best))"),
        (full_load, "buffers", "2, or 1 for a tile too large to double", "best.buffers"),
        (auto, "fullLoad", "1 for the full-load kernel, 0 for the online one", "best.fullLoad"),
        (auto or full_load, "packed", "1 if a group's tiles are computed side by side", "best.packed"),
        (auto, "parts", "cores that share a tile", "best.parts"),
        (auto, "partRLen", "length of their parts along R", "PartRows(best)"),
        (auto, "partialsLen", "floats of workspace for their maxima, and for their sums", "PartialsLen(best)"),
        (
            auto,
            "workspaceBytes",
            "global memory that the kernel needs; may be 0",
            "2 * (tiling.usedCoreNums / best.parts) * 2 * tiling.partialsLen * FLOAT_BYTES",
        ),
    ]
    return [TilingField(*field) for wanted, *field in rows if wanted]
