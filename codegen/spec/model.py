"""What a spec means. Nothing here knows how a target spells it."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from codegen.dtypes import DType
from codegen.spec import spellings
from codegen.spec.spellings import choice

DEFAULT_CHUNK_R = 128

TargetName = Literal["ascend950", "ascend910b", "triton"]
Soc = Annotated[str, Field(pattern="^Ascend(910B[1-4]|910_9[35]|950)")]  # for editors; `spellings` is exact
Type = Annotated[DType, BeforeValidator(spellings.dtype)]
Switch = Annotated[bool, BeforeValidator(spellings.switch)]
Count = Annotated[int, Field(ge=1, le=spellings.MAX_CHUNK), BeforeValidator(spellings.count)]
Targets = Annotated[
    tuple[Annotated[TargetName, BeforeValidator(spellings.target)], ...],
    BeforeValidator(spellings.listed, json_schema_input_type=list[TargetName | Soc] | TargetName | Soc),
    AfterValidator(spellings.distinct),
    Field(description="What to generate. ascend910b is Atlas A2 and A3. A SoC's name stands for its family."),
]
Name = Annotated[
    str,
    BeforeValidator(spellings.identifier),
    Field(description="Names the kernel entries and the Triton module. The default is made from op and algorithm."),
]
Licence = Annotated[
    str, BeforeValidator(spellings.lines), Field(description="These lines open every source file, as comments.")
]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Pair(Frozen):
    """An input type and its output type, which is the same or fp32."""

    input: Type
    output: Type

    @property
    def suffix(self) -> str:
        return str(self.input) if self.input is self.output else f"{self.input}_{self.output}"


class AdjustPair(Frozen):
    """The types of the result and of its row maxima, each fp16 or fp32."""

    res: Type
    max: Type

    @property
    def suffix(self) -> str:
        return str(self.res) if self.res is self.max else f"{self.res}_{self.max}"


def _pairs(pair: type[Frozen]) -> BeforeValidator:
    """A lone type is short for a pair of that type."""
    return BeforeValidator(
        lambda value: value if isinstance(value, dict) else dict.fromkeys(pair.model_fields, spellings.dtype(value))
    )


class Chunk(Frozen):
    """How much of the tensor a kernel holds at once."""

    r: Count | None = Field(default=None, description="A chunk's length along R: 128 for ARA, fitted to UB for AR.")
    a0: Count | None = Field(default=None, description="Most columns in a tile. By default the tiling chooses.")


class Adjust(Frozen):
    """Replaces a whole slice of the result with `to` when the slice's maximum is `from`."""

    from_: Annotated[
        tuple[Annotated[float | str, BeforeValidator(spellings.maximum)], ...],
        BeforeValidator(spellings.listed, json_schema_input_type=list[float | str] | float | str),
    ] = Field(alias="from", description="One or more of: a number, -inf, lowest, or a hexadecimal bit pattern.")
    to: Annotated[float | str, BeforeValidator(spellings.fill)] = Field(description="A number, -inf or lowest.")

    def bits(self, dtype: DType) -> tuple[int, ...]:
        """The distinct bit patterns of `from` in the given type."""
        return tuple(dict.fromkeys(bits_of(value, dtype) for value in self.from_))

    def values(self, dtype: DType) -> tuple[float, ...]:
        """The distinct values of `from`, rounded to the given type."""
        return tuple(dict.fromkeys(map(dtype.from_bits, self.bits(dtype))))

    def fill(self, dtype: DType) -> float:
        """`to`, rounded to the given type."""
        return dtype.from_bits(bits_of(self.to, dtype))


def bits_of(value: float | str, dtype: DType) -> int:
    if isinstance(value, float):
        return dtype.to_bits(value)
    return dtype.to_bits(dtype.lowest) if value == "lowest" else int(value, 16)


class SoftmaxSpec(Frozen):
    """A kernel that reduces along R: softmax, log_softmax, or one of the fused ops."""

    op: Annotated[
        Literal["softmax", "log_softmax", "logsumexp", "log_prob", "cross_entropy"], BeforeValidator(spellings.op)
    ] = "softmax"
    layout: Annotated[Literal["ARA", "AR"], BeforeValidator(choice("layout", "ARA", "AR"))] = Field(
        "ARA", description="ARA is [A1, R, A0] and AR is [A, R]. Both are row-major and reduced along R."
    )
    algorithm: Annotated[
        Literal["online", "full_load", "recompute", "auto"],
        BeforeValidator(choice("algorithm", "online", "full_load", "recompute", "auto")),
    ] = Field("auto", description="They read x twice, once and three times; auto picks a schedule for each shape.")
    dtypes: Annotated[
        tuple[Annotated[Pair, _pairs(Pair)], ...],
        BeforeValidator(spellings.listed, json_schema_input_type=list[Pair | DType] | Pair | DType),
        AfterValidator(spellings.distinct),
    ] = Field(description="One kernel entry for each. A lone type means the same type in and out.")
    chunk: Chunk = Chunk.model_construct()
    targets: Targets = ("ascend950", "triton")
    adjust: Adjust | None = None
    entropy: Switch = Field(False, description="log_prob also returns each slice's entropy.")
    scale: Annotated[bool, BeforeValidator(spellings.scalar)] = Field(
        False, description="x is multiplied by a factor that is given at run time."
    )
    softcap: Annotated[bool, BeforeValidator(spellings.scalar)] = Field(
        False, description="A fused op takes a cap c at run time, and replaces x by c * tanh(x / c)."
    )
    label_smoothing: Annotated[bool, BeforeValidator(spellings.scalar)] = Field(
        False, description="cross_entropy takes PyTorch's label_smoothing at run time."
    )
    mask: Annotated[Literal["keep", "drop", "add"], BeforeValidator(spellings.mask)] | None = Field(
        None, description="keep: False elements count as -inf. drop: True elements do. add: it is added to x."
    )
    causal: Switch = Field(False, description="In [..., Q, K], element j of row i counts as -inf when j > i + K - Q.")
    batch_invariant: Switch = Field(False, description="A slice's bits do not depend on the rest of the batch.")
    linear: Switch = Field(False, description="Adds the PyTorch function that starts from hidden states and a weight.")
    autograd: Switch = Field(False, description="Adds backward kernels to every target.")
    torch_npu: Switch = Field(False, description="Each Ascend folder also becomes a PyTorch package.")
    aclnn: Switch = Field(False, description="Each Ascend folder also gets a CANN custom operator project.")
    name: Name = ""
    license_header: Licence = ""
    source: SkipJsonSchema[str] = ""  # the spec's file name, without its folder; the loader sets it
    source_folder: SkipJsonSchema[str] = ""  # the folder that the command to regenerate names; the loader sets it too

    @property
    def default_name(self) -> str:
        return f"{self.op}_auto" if self.algorithm == "auto" else f"{self.op}_{self.layout.lower()}_{self.algorithm}"

    @property
    def is_fused(self) -> bool:
        """Whether the results have one value for each slice. Those are fp32, and each pair's output is the gradient."""
        return self.op in spellings.FUSED_OPS

    @property
    def has_bool_mask(self) -> bool:
        return self.mask in ("keep", "drop")

    @property
    def has_added_mask(self) -> bool:
        return self.mask == "add"

    @property
    def hides_elements(self) -> bool:
        """Whether it has any kind of mask, and so reduces the last dim only."""
        return self.mask is not None or self.causal

    @property
    def drops_elements(self) -> bool:
        """Whether some elements count as -inf whatever x holds there, and so have no gradient."""
        return self.has_bool_mask or self.causal

    @property
    def saves_replaced(self) -> bool:
        """Whether the forward tells the backward which slices `adjust` filled."""
        return self.adjust is not None and self.autograd

    @property
    def fills_by_mask(self) -> bool:
        """Whether `adjust` must look at the mask itself. With `from: -inf`, the max shows that a row is hidden."""
        if not (self.adjust and self.hides_elements):
            return False
        return self.has_added_mask or any(-math.inf not in self.adjust.values(pair.input) for pair in self.dtypes)

    @property
    def rows_only(self) -> bool:
        """Whether the Ascend kernel takes [A, R] alone. auto takes any shape, whatever the layout."""
        return self.layout == "AR" and self.algorithm != "auto"

    @property
    def chunk_r(self) -> int | None:
        """The length of a chunk along R, or None where each target fits it to its own memory."""
        chunked_columns = self.layout == "ARA" and self.algorithm in ("online", "recompute")
        return self.chunk.r or (DEFAULT_CHUNK_R if chunked_columns else None)

    @property
    def shows_drift(self) -> bool:
        """Whether a result would show the drift of one long running sum. A 16-bit softmax rounds it away."""
        return self.op != "softmax" or any(pair.output is DType.FP32 for pair in self.dtypes)

    def as_auto(self, pair: Pair) -> "SoftmaxSpec":
        """The same op for one pair with `algorithm: auto`, to compare a named algorithm with."""
        return self.model_copy(update={"algorithm": "auto", "chunk": Chunk(), "dtypes": (pair,)})


class AdjustSpec(Frozen):
    """A standalone AdjustSoftMaxRes kernel, for results computed elsewhere."""

    op: Annotated[Literal["adjust_softmax_res"], BeforeValidator(spellings.op)]
    dtypes: Annotated[
        tuple[Annotated[AdjustPair, _pairs(AdjustPair)], ...],
        BeforeValidator(spellings.listed, json_schema_input_type=list[AdjustPair | DType] | AdjustPair | DType),
        AfterValidator(spellings.distinct),
    ] = Field(description="One kernel entry for each. A lone type is that of both res and max.")
    adjust: Adjust
    max_layout: Annotated[Literal["block", "row"], BeforeValidator(choice("layout", "block", "row"))] = Field(
        "block", description="block: a 32-byte block for each row, whose first element counts. row: one value a row."
    )
    res_layout: Annotated[Literal["ND", "NZ"], BeforeValidator(choice("layout", "ND", "NZ"))] = Field(
        "ND", description="ND is row-major [m, k]. NZ is [k / 16, m, 16]."
    )
    targets: Targets = ("ascend950", "triton")
    torch_npu: Switch = Field(False, description="Each Ascend folder also becomes a PyTorch package.")
    name: Name = ""
    license_header: Licence = ""
    source: SkipJsonSchema[str] = ""
    source_folder: SkipJsonSchema[str] = ""

    # These are no keys of this op. They let code that serves every op ask any spec.
    entropy: ClassVar[bool] = False
    scale: ClassVar[bool] = False
    softcap: ClassVar[bool] = False
    label_smoothing: ClassVar[bool] = False
    mask: ClassVar[None] = None
    causal: ClassVar[bool] = False
    batch_invariant: ClassVar[bool] = False
    linear: ClassVar[bool] = False
    autograd: ClassVar[bool] = False
    aclnn: ClassVar[bool] = False
    is_fused: ClassVar[bool] = False
    hides_elements: ClassVar[bool] = False

    @property
    def default_name(self) -> str:
        return self.op


Spec = SoftmaxSpec | AdjustSpec


def distinct_name(spec: Spec) -> str:
    """Tells specs apart in one program. Specs for one dtype each share a default name, so theirs includes the dtype."""
    return f"{spec.name}_{spec.dtypes[0].suffix}" if len(spec.dtypes) == 1 else spec.name
