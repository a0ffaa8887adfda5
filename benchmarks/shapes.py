"""The specs and the tensors that several benchmarks share."""

from pathlib import Path

from codegen import load_spec
from codegen.arrays import Shape
from codegen.spec import SoftmaxSpec

ROOT = Path(__file__).parent.parent

SHAPES = [
    (Shape(4, 2049, 256), "fp32"),  # the example of CANN's template
    (Shape(4, 2049, 256), "fp16"),
    (Shape(1, 19, 2097152), "fp32"),  # segmentation classes
    (Shape(1, 192, 131072), "fp32"),  # a stereo cost volume
    (Shape(64, 16, 8400), "fp16"),  # YOLO's box distribution
    (Shape(10, 9, 182528), "fp32"),  # optical-flow upsampling
    (Shape(8, 150, 16384), "fp16"),  # segmentation with 150 classes
    (Shape(1024, 49, 32), "fp16"),  # a 7 x 7 window by heads
    (Shape(32, 1000, 1024), "fp16"),
    (Shape(1, 11025, 11025), "fp32"),  # dense matching, as in LoFTR
    (Shape(1, 131072, 64), "fp16"),
    (Shape(64, 4096, 3), "fp32"),
    (Shape(583, 931, 1), "fp32"),  # the example of Triton's tutorial
    (Shape(4096, 4096, 1), "fp16"),  # attention scores
    (Shape(16384, 197, 1), "fp16"),  # ViT's attention
    (Shape(65536, 64, 1), "bf16"),  # an expert router
    (Shape(32, 131072, 1), "bf16"),  # vocabularies
    (Shape(1, 151936, 1), "fp32"),
]


def spec_named(stem: str) -> SoftmaxSpec:
    """From specs/ or examples/, or else from benchmarks/specs/."""
    *shipped, own = (ROOT / folder / f"{stem}.yaml" for folder in ("specs", "examples", "benchmarks/specs"))
    spec = load_spec(next((path for path in shipped if path.exists()), own))
    assert isinstance(spec, SoftmaxSpec)
    return spec
