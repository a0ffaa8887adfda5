"""Fine-tunes a language model with transformers' Trainer, and then takes a GRPO step, without ever storing its logits.

It does both with eager PyTorch too, and compares. It needs transformers and accelerate, and downloads the model.
"""

import copy
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterable
from pathlib import Path
from types import MethodType
from typing import Any

import torch
from torch import Tensor

import codegen

TEXTS = ["A kernel reads each logit once.", "Short texts are padded.", "The head is the last layer.", "So is this."]
PROMPT, SAMPLES, NEW_TOKENS = "The best thing about", 4, 3
TEMPERATURE, CLIP, ENTROPY_BONUS, LEARNING_RATE, IGNORED = 0.7, 0.2, 0.01, 2e-2, -100
TOLERANCE = 1e-3

parser = ArgumentParser(description=__doc__)
parser.add_argument("--model", default="distilbert/distilgpt2", help="a causal language model, or its folder")
parser.add_argument("--target", default="triton", choices=["triton", "ascend950", "ascend910b"])
arguments = parser.parse_args()


def generated(name: str) -> Any:
    spec = codegen.load_spec(Path(__file__).with_name(f"{name}.yaml"))
    return getattr(codegen.torch_module(spec, arguments.target), name)


linear_cross_entropy, linear_log_prob = generated("linear_cross_entropy"), generated("linear_log_prob")
DEVICE = "npu" if arguments.target != "triton" else "cuda" if torch.cuda.is_available() else "cpu"

import transformers  # noqa: E402  # only now, so that it finds the NPU's stand-in

# ---- The two places where a trainer changes --------------------------------------------------------------------------


def head_of(model: Any) -> dict[str, Any]:
    """What makes logits of the hidden states. Add `scale` for a model that scales its logits, as Granite does."""
    layer, softcap = model.get_output_embeddings(), getattr(model.config, "final_logit_softcapping", None)
    return {"linear_weight": layer.weight, "linear_bias": layer.bias, "softcap": softcap}


def fused_forward(
    model: Any, input_ids: Tensor, attention_mask: Tensor, labels: Tensor, num_items_in_batch: Any = None, **others: Any
) -> dict[str, Tensor]:
    """Takes the place of the model's forward. Trainer counts the labels of all batches that make one step."""
    hidden = model.base_model(input_ids, attention_mask=attention_mask, **others).last_hidden_state
    next_tokens = torch.nn.functional.pad(labels[:, 1:], (0, 1), value=IGNORED)
    reduction, divisor = ("mean", 1) if num_items_in_batch is None else ("sum", num_items_in_batch)
    return {"loss": linear_cross_entropy(hidden, target=next_tokens, reduction=reduction, **head_of(model)) / divisor}


def fused_policy(model: Any, tokens: Tensor) -> tuple[Tensor, Tensor]:
    """The log-probability of each new token, and the entropy where it was chosen."""
    hidden = model.base_model(tokens[:, :-1]).last_hidden_state[:, -NEW_TOKENS:]
    result = linear_log_prob(hidden, index=tokens[:, -NEW_TOKENS:], scale=1 / TEMPERATURE, **head_of(model))
    return result.log_prob, result.entropy


# ---- What stays the same ---------------------------------------------------------------------------------------------


def eager_policy(model: Any, tokens: Tensor) -> tuple[Tensor, Tensor]:
    log_p = (model(tokens[:, :-1]).logits[:, -NEW_TOKENS:].float() / TEMPERATURE).log_softmax(-1)
    return log_p.gather(-1, tokens[:, -NEW_TOKENS:, None])[..., 0], -(log_p.exp() * log_p).sum(-1)


def fine_tune(model: Any, tokenizer: Any) -> Tensor:
    """Two steps, each of two batches. Returns their losses."""
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    batch["labels"] = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, IGNORED)
    rows = [{name: batch[name][row] for name in ("input_ids", "attention_mask", "labels")} for row in range(len(TEXTS))]
    with tempfile.TemporaryDirectory() as folder:
        settings = transformers.TrainingArguments(
            folder,
            max_steps=2,
            per_device_train_batch_size=2,
            gradient_accumulation_steps=2,
            optim="sgd",  # Adam would turn the rounding noise of a gradient near 0 into a whole step
            learning_rate=LEARNING_RATE,
            logging_steps=1,
            save_strategy="no",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(model, settings, train_dataset=rows)
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
    return torch.tensor([line["loss"] for line in trainer.state.log_history if "loss" in line])


def grpo_step(model: Any, sampler: Any, policy: Callable[..., Any], tokens: Tensor, rewards: Tensor) -> list[Tensor]:
    """`sampler` wrote the tokens. Returns the log-probabilities, the entropy and the loss, and keeps the gradients."""
    with torch.no_grad():
        old_log_probs, _ = policy(sampler, tokens)
    log_probs, entropy = policy(model.eval(), tokens)
    ratio, advantages = (
        (log_probs - old_log_probs).exp(),
        ((rewards - rewards.mean()) / (rewards.std() + 1e-4))[:, None],
    )
    plain, clipped = ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages
    loss = -(torch.minimum(plain, clipped) + ENTROPY_BONUS * entropy).mean()
    loss.backward()
    torch.optim.SGD(model.parameters(), LEARNING_RATE / 100).step()
    print(f"GRPO with {policy.__name__}: loss {loss:.6f}, {int((clipped < plain).sum())} of {ratio.numel()} clipped")
    return [log_probs, entropy, loss]


@torch.no_grad()
def distance(ones: Iterable[Tensor], others: Iterable[Tensor]) -> float:
    return float(sum((one - other).square().sum() for one, other in zip(ones, others, strict=True)) ** 0.5)


def difference(ours: list[Tensor], theirs: list[Tensor]) -> float:
    return distance(ours, theirs) / distance(theirs, map(torch.zeros_like, theirs))


def main() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model, padding_side="right")
    tokenizer.pad_token = tokenizer.eos_token
    start = transformers.AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    torch.manual_seed(0)
    prompts = tokenizer([PROMPT] * SAMPLES, return_tensors="pt")
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
    tokens = start.generate(**prompts, **lengths, do_sample=True, temperature=TEMPERATURE).to(DEVICE)
    rewards = torch.tensor([float(len(text)) for text in tokenizer.batch_decode(tokens)], device=DEVICE)  # long words

    ours, theirs = copy.deepcopy(start.to(DEVICE)), copy.deepcopy(start)
    ours.forward = MethodType(fused_forward, ours)
    losses = [fine_tune(model, tokenizer) for model in (ours, theirs)]
    print(f"{arguments.model} on {DEVICE}. Trainer's losses: {losses[0].tolist()}, and eager {losses[1].tolist()}")
    moved = distance(theirs.parameters(), start.parameters())
    found = {
        "Trainer: losses": difference(losses[:1], losses[1:]),
        "Trainer: change of the weights": distance(ours.parameters(), theirs.parameters()) / moved,
    }

    sides = (ours, fused_policy), (theirs, eager_policy)
    results = [grpo_step(model, start, policy, tokens, rewards) for model, policy in sides]
    for name, one, other in zip(("log-probabilities", "entropy", "loss"), *results, strict=True):
        found[f"GRPO: {name}"] = difference([one], [other])
    found["GRPO: gradients"] = difference(*([each.grad for each in model.parameters()] for model in (ours, theirs)))
    print(*(f"{name}: {value:.1e}" for name, value in found.items()), sep="\n")
    if not all(value <= TOLERANCE for value in found.values()):
        sys.exit(f"a difference is over {TOLERANCE}")


if __name__ == "__main__":
    main()
