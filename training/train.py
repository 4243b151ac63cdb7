"""Train the default model's network on generated traffic, and write its weights.

python -m training.train [--share X] [--steps N] [--seed N] [--output FILE]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed

from sklearn_traffic.forecasting._default import _network
from sklearn_traffic.forecasting._default._evidence import Description

from .examples import LESSONS, draw_examples

Tensors = dict[str, torch.Tensor]

_WIDTH, _CONTEXT_WIDTH, _POOLS, _OUTPUTS = 32, 64, 4, 7
_BATCH, _LEARNING_RATE = 256, 4e-3
# The rows of one origin share their luck. Decay, and noise on what they share, keep the network
# from learning it by heart.
_DECAY, _NOISE = 0.2, 0.1
_LINKS_PER_JOB = 200
# The CRPS of the traffic is what users feel. The log loss keeps the tails and quiet hours right.
_LOG_LOSS_SHARE = 0.2
_CRPS_POINTS = 10
# Where the processor multiplies half-precision numbers itself, training is twice as fast with them.
_TYPE = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def generate(seed: int, lessons: dict[str, int]) -> Tensors:
    """Return examples of so many links of each lesson, the same on any number of cores."""
    parts = Parallel(-1)(
        delayed(draw_examples)([seed, list(LESSONS).index(lesson), job], lesson, _LINKS_PER_JOB)
        for lesson, n_links in lessons.items()
        for job in range(-(-n_links // _LINKS_PER_JOB))
    )
    names = list(parts[0])
    return {n: torch.from_numpy(np.concatenate([part.pop(n) for part in parts])) for n in names}


def initial_weights(examples: Tensors) -> Tensors:
    _, n_components, n_features = examples["features"].shape
    shapes = {
        "context": (examples["shared"].shape[1], _CONTEXT_WIDTH),
        "alone": (n_features, _WIDTH),
        "pooled": (_CONTEXT_WIDTH + _POOLS * _WIDTH, _CONTEXT_WIDTH),
        "deeper": (_CONTEXT_WIDTH, _CONTEXT_WIDTH),
        "together": (_WIDTH, _WIDTH),
        "last": (_WIDTH, _WIDTH),
    }
    weights = {name: torch.randn(shape) / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name}_bias": torch.zeros(shape[1]) for name, shape in shapes.items()}
    for name in ("alone", "together"):
        weights[f"context_to_{name}"] = 0.03 * torch.randn(_CONTEXT_WIDTH, _WIDTH)
    # A bias for each component is its embedding.
    weights["alone_bias"] = 0.3 * torch.randn(n_components, _WIDTH)
    weights["pools"] = 0.2 * torch.randn(_POOLS, _WIDTH)
    weights["outputs"] = 0.02 * torch.randn(_OUTPUTS, _WIDTH)
    weights["outputs_bias"] = torch.zeros(_OUTPUTS, n_components)
    weights["context_to_outputs"] = torch.zeros(_CONTEXT_WIDTH, _OUTPUTS)
    weights["context_to_steady"] = torch.zeros(_CONTEXT_WIDTH, 1)
    return {name: values.requires_grad_() for name, values in weights.items()}


def dense(
    values: torch.Tensor, matrix: torch.Tensor, bias: torch.Tensor, added: torch.Tensor | None
) -> torch.Tensor:
    total = (values @ matrix).add_(bias)
    return (total if added is None else total.add_(added[:, None])).relu_()


def losses(weights: Tensors, batch: Tensors, jitter: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Return the CRPS of the traffic, over the link's usual error, and the log loss."""
    types = {"distances": torch.float32, "features": _TYPE, "shared": _TYPE}
    batch = batch | {name: batch[name].to(kind) for name, kind in types.items()}
    inputs = Description._make(batch[name] for name in Description._fields)
    # The last bias stays in single precision, and with it all that follows.
    weights = {name: w if name == "outputs_bias" else w.to(_TYPE) for name, w in weights.items()}
    shares, means, widths = _network.mixture(weights, inputs, torch, dense)
    actual, floor = batch["actual"][:, None], batch["floor"][:, None]

    # The CRPS is an integral over thresholds, which are sampled most densely near the forecast.
    middle = (shares * means).sum(1, keepdim=True).detach()
    scale = (shares * ((means - middle).abs() + widths)).sum(1, keepdim=True).detach() / 2
    places = 7 * (torch.arange(_CRPS_POINTS) + jitter) / _CRPS_POINTS - 3.5
    points = middle + scale * torch.sinh(places)
    precisions = 0.5**0.5 / widths
    scores = torch.addcmul((-means * precisions)[:, None], points[:, :, None], precisions[:, None])
    below = (1 + (torch.erf(scores) * shares[:, None]).sum(2)) / 2
    logs = batch["centre"][:, None] + batch["unit"][:, None] * points
    traffic = torch.cosh(logs.clip(-30, 30)) * (batch["unit"] / batch["usual_error"])[:, None]
    lengths = (scale * torch.cosh(places) * traffic * 7 / _CRPS_POINTS).clip(max=8)
    crps = ((below - (actual <= points).float()) ** 2 * lengths * (points > floor)).sum(1)

    # Everything below zero is forecast as zero. A little blur keeps exact values from dominating.
    blurred = (widths**2 + 0.02**2).sqrt()
    scores = (actual - means) / blurred
    density = torch.exp(-(scores.clip(-9, 9) ** 2) / 2) / (blurred * 2.5066)
    likelihood = torch.where(actual <= floor + 1e-3, torch.special.ndtr(scores), density)
    log_loss = -torch.log((shares * likelihood).sum(1) + 1e-4 / (1 + actual[:, 0] ** 2))
    return crps.mean(), log_loss.mean()


def train(examples: Tensors, n_steps: int) -> Tensors:
    weights = initial_weights(examples)
    # Orthogonalised steps for the layers' matrices learn much faster than Adam's.
    matrices = {name: w for name, w in weights.items() if "bias" not in name and min(w.shape) > 8}
    others = [w for name, w in weights.items() if name not in matrices]
    optimisers = [
        torch.optim.Muon(matrices.values(), _LEARNING_RATE, _DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, _LEARNING_RATE, (0.9, 0.98), weight_decay=0, fused=True),
    ]
    recent, start = [], time.monotonic()
    for step in range(1, n_steps + 1):
        rows = torch.randint(len(examples["actual"]), (_BATCH,))
        batch = {name: values.index_select(0, rows) for name, values in examples.items()}
        batch["shared"] = batch["shared"] + _NOISE * torch.randn(batch["shared"].shape)
        crps, log_loss = losses(weights, batch, torch.rand(_BATCH, 1))
        (crps + _LOG_LOSS_SHARE * log_loss).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(step / 100, 1 - step / n_steps)
            optimiser.step()
            optimiser.zero_grad()
        recent.append((crps.item(), log_loss.item()))
        if step % max(n_steps // 10, 1) == 0:
            means = np.mean(recent, axis=0).round(4)
            print(f"Step {step}, {time.monotonic() - start:.0f} s: losses {means}", flush=True)
            recent.clear()
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the links, for a quick trial")
    parser.add_argument("--steps", type=int, default=32_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", default=Path(_network.__file__).with_name("weights.npz"))
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)  # A second gains little on layers this small.
    torch.set_flush_denormal(True)
    lessons = {lesson: round(options.share * count) for lesson, count in LESSONS.items()}
    weights = train(generate(options.seed, lessons), options.steps)
    np.savez(options.output, **{name: values.detach().numpy() for name, values in weights.items()})


if __name__ == "__main__":
    main()
