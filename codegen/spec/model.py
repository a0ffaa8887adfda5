"""What a spec means. Nothing here knows how a target spells it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from codegen.dtypes import DType

Target = Literal["ascend950", "ascend910b", "triton"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Pair(Frozen):
    input: DType
    output: DType

    @property
    def suffix(self) -> str:
        return str(self.input) if self.input is self.output else f"{self.input}_{self.output}"


class AdjustPair(Frozen):
    res: DType
    max: DType

    @property
    def suffix(self) -> str:
        return str(self.res) if self.res is self.max else f"{self.res}_{self.max}"


class Chunk(Frozen):
    r: int | None = None
    a0: int | None = None


class Adjust(Frozen):
    from_: tuple[float | str, ...] = Field(alias="from")
    to: float

    def bits(self, dtype: DType) -> tuple[int, ...]:
        """The distinct bit patterns of `from` in the given type."""
        return tuple(
            dict.fromkeys(
                int(v, 16) if str(v).startswith("0x") else dtype.to_bits(dtype.lowest if v == "lowest" else float(v))
                for v in self.from_
            )
        )

    def values(self, dtype: DType) -> tuple[float, ...]:
        """The distinct values of `from`, rounded to the given type."""
        return tuple(dict.fromkeys(map(dtype.from_bits, self.bits(dtype))))


class SoftmaxSpec(Frozen):
    op: Literal["softmax", "log_softmax"] = "softmax"
    layout: Literal["ARA", "AR"] = "ARA"
    algorithm: Literal["online", "full_load", "recompute", "auto"] = "auto"
    dtypes: tuple[Pair, ...]
    chunk: Chunk = Chunk()
    targets: tuple[Target, ...] = ("ascend950", "triton")
    adjust: Adjust | None = None
    autograd: bool = False
    name: str
    source: str  # the spec's file name, without its folder

    @property
    def chunk_r(self) -> int | None:
        """The length of a chunk along R, or None where each target fits it to its own memory."""
        chunked_columns = self.layout == "ARA" and self.algorithm in ("online", "recompute")
        return self.chunk.r or (128 if chunked_columns else None)


class AdjustSpec(Frozen):
    op: Literal["adjust_softmax_res"]
    dtypes: tuple[AdjustPair, ...]
    adjust: Adjust
    max_layout: Literal["block", "row"] = "block"
    res_layout: Literal["ND", "NZ"] = "ND"
    targets: tuple[Target, ...] = ("ascend950", "triton")
    name: str
    source: str


Spec = SoftmaxSpec | AdjustSpec
