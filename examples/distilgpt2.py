"""A training step of distilgpt2 on a padded batch, with the generated Triton modules beside eager PyTorch.

It needs transformers, and downloads the model. Without a GPU, set TRITON_INTERPRET=1.
"""

import sys
import weakref
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AttentionInterface, AutoModelForCausalLM, AutoTokenizer

GENERATED = Path(__file__).parents[1] / "generated"
TEXTS = [
    "A language model predicts each word from those before it.",
    "Short texts are padded.",
    "So is this one, a bit.",
]
TEMPERATURE, ENTROPY_BONUS, IGNORED = 0.7, 0.01, -100
TOLERANCE = 1e-3  # of a result's largest value. PyTorch's own fp32 gradients are 2e-4 from float64.
HARDLY_READ = ("gather", "nll_loss_forward", "nll_loss_backward", "new_zeros")  # these ops skip most of their inputs
Results = dict[str, list[Tensor]]


def generated(spec: str, function: str) -> Any:
    (path,) = (GENERATED / spec / "triton").glob("*.py")
    sys.path.append(str(path.parent))
    return getattr(import_module(path.stem), function)


def widened(logits: Tensor) -> Tensor:
    return logits.to(torch.promote_types(logits.dtype, torch.float32))


softmax = generated("attention", "softmax")
log_prob = generated("log_prob", "log_prob")
cross_entropy = generated("cross_entropy", "cross_entropy")


# ---- The three places where a model changes --------------------------------------------------------------------------


def fused_weights(scores: Tensor, padding: Tensor, scale: float) -> Any:
    return softmax(scores, -1, scale=scale, mask=padding)  # the spec makes it causal


def eager_weights(scores: Tensor, padding: Tensor, scale: float) -> Tensor:
    future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
    masked = (scores * scale).masked_fill(padding | future, torch.finfo(scores.dtype).min)
    return masked.softmax(-1, dtype=torch.float32).to(scores.dtype)


def fused_policy(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    result = log_prob(logits, labels, scale=1 / TEMPERATURE)
    return result.log_prob, result.entropy


def eager_policy(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    log_p = (widened(logits) / TEMPERATURE).log_softmax(-1)
    chosen, counts = log_p.gather(-1, labels.clamp(min=0)[..., None])[..., 0], labels != IGNORED
    return chosen * counts, -(log_p.exp() * log_p).sum(-1) * counts


def fused_loss(logits: Tensor, labels: Tensor) -> Any:
    return cross_entropy(logits.flatten(0, 1), labels.flatten())


def eager_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return torch.nn.functional.cross_entropy(widened(logits).flatten(0, 1), labels.flatten())


def attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, *, scaling: float, padding: Tensor, **_: Any
) -> tuple[Tensor, Tensor]:
    """Eager attention. transformers builds no [B, 1, Q, K] mask for it, since `padding` is enough."""
    weights = fused_weights(query @ key.mT, padding, scaling)
    return (weights @ value).transpose(1, 2), weights


AttentionInterface.register("fused_softmax", attention)


# ---- The comparison --------------------------------------------------------------------------------------------------


def step(model: Any, inputs: dict[str, Tensor], labels: Tensor, loss_of: Any, policy_of: Any) -> Results:
    logits, parameters = model(**inputs).logits, list(model.parameters())
    loss, (log_probs, entropy) = loss_of(logits, labels), policy_of(logits, labels)
    objective = (log_probs + ENTROPY_BONUS * entropy).mean()
    return {
        "loss": [loss],
        "log-probabilities": [log_probs],
        "entropy": [entropy],
        "gradients of the loss": [*torch.autograd.grad(loss, parameters, retain_graph=True)],
        "gradients of log-probability + entropy bonus": [*torch.autograd.grad(objective, parameters)],
    }


def difference(ours: Sequence[Tensor], theirs: Sequence[Tensor]) -> float:
    """The worst of the tensors, each relative to its own largest value. A NaN stays a NaN."""
    return torch.stack([(a - b).abs().max() / b.abs().max() for a, b in zip(ours, theirs, strict=True)]).max().item()


class Traffic(TorchDispatchMode):
    """Counts the bytes of each op's inputs and results, and the most that the results hold at one time."""

    def __init__(self) -> None:
        super().__init__()
        self.moved = self.held = self.peak = 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        returned = op(*args, **(kwargs or {}))
        inputs, results = ([t for t in tree_leaves(tree) if isinstance(t, Tensor)] for tree in (args, returned))
        known = {tensor.untyped_storage().data_ptr() for tensor in inputs}
        made = [tensor.untyped_storage() for tensor in results if tensor.untyped_storage().data_ptr() not in known]
        if op.overloadpacket.__name__ in HARDLY_READ:
            inputs = []
        if made:  # a view moves nothing, and an expanded tensor only what it stores
            self.moved += sum(min(tensor.nbytes, tensor.untyped_storage().nbytes()) for tensor in inputs + results)
        for storage in made:
            self._hold(storage.nbytes())
            weakref.finalize(storage, self._hold, -storage.nbytes())
        return returned

    def _hold(self, size: int) -> None:
        self.held += size
        self.peak = max(self.peak, self.held)


def cost(function: Callable[..., Any], x: Tensor, *arguments: object) -> str:
    """For each element of x in bf16, forward and backward."""
    leaf = x.bfloat16().requires_grad_()
    gradients = [torch.ones_like(result) for result in tree_leaves(function(leaf, *arguments))]
    with Traffic() as traffic:
        torch.autograd.grad(function(leaf, *arguments), leaf, gradients)
    return f"{traffic.moved / x.numel():.1f} | {traffic.peak / x.numel():.1f}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2 on the Hub, or its folder")
    name, device = parser.parse_args().model, "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    inputs = dict(tokenizer(TEXTS, padding=True, return_tensors="pt").to(device))
    inputs["position_ids"] = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)
    padding = inputs["attention_mask"] == 0
    labels = inputs["input_ids"].roll(-1, 1).masked_fill(padding, IGNORED)  # each position predicts the next token
    labels[:, -1], padding = IGNORED, padding[:, None, None]

    def model(implementation: str) -> Any:
        return AutoModelForCausalLM.from_pretrained(name, attn_implementation=implementation).to(device)

    exact = step(model("eager").double(), inputs, labels, eager_loss, eager_policy)
    theirs = step(model("eager"), inputs, labels, eager_loss, eager_policy)
    ours = step(model("fused_softmax"), inputs | {"padding": padding}, labels, fused_loss, fused_policy)
    print(f"{name} on {device}, {list(labels.shape)} tokens, of which {int(padding.sum())} are padding")
    print(f"The loss is {ours['loss'][0].item():.6f}, and PyTorch's is {theirs['loss'][0].item():.6f}.\n")
    differences = {result: difference(ours[result], theirs[result]) for result in ours}
    print("| result | ours from PyTorch's | ours from float64 | PyTorch's from float64 |\n" + "| --- " * 4 + "|")
    for result, value in differences.items():
        errors = " | ".join(f"{difference(side[result], exact[result]):.1e}" for side in (ours, theirs))
        print(f"| {result} | {value:.1e} | {errors} |")

    batch, length = labels.shape
    logits, labels = torch.randn(1, 2, len(tokenizer), device=device), labels[:1, :2]  # more rows cost the same each
    scores = torch.randn(batch, 12, length, length, device=device)
    print("\n| bytes for each bf16 element | eager: moved | peak | ours: moved | peak |\n" + "| --- " * 5 + "|")
    for part, functions, arguments in [
        ("loss", (eager_loss, fused_loss), (logits, labels)),
        ("log-probabilities and entropy", (eager_policy, fused_policy), (logits, labels)),
        ("attention's softmax", (eager_weights, fused_weights), (scores, padding, 0.125)),
    ]:
        print(f"| {part} | {' | '.join(cost(function, *arguments) for function in functions)} |")
    if not all(value <= TOLERANCE for value in differences.values()):
        sys.exit(f"a difference is over {TOLERANCE}")


if __name__ == "__main__":
    main()
