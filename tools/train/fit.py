# SPDX-License-Identifier: LGPL-2.1-or-later
"""Fits the network to the examples in a folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, distributed, nn

import loss
from examples import FEATURE_SCALE, PRODUCTS
from network import Network, at_rest

WORKERS = 2  # processes, which each take a batch and share their gradients
TRACKS, STEPS = 12, 96  # in a batch
# A batch's track goes on from where it was with this chance, so that the memory learns long spans.
GOES_ON, FROM_THE_START = 0.55, 0.2
# A new one starts just before its source does with this chance, as those moments matter most.
BEFORE_A_WORD = 0.4
MATRIX_RATE, OTHER_RATE = 0.006, 0.0035


@dataclass
class Track:
    features: np.ndarray
    products: np.ndarray
    activity: np.ndarray
    usual: np.ndarray
    lately: np.ndarray
    close: bool


def load(folder: Path) -> list[Track]:
    tracks = []
    for path in sorted(folder.glob("*.activity.npy")):
        parts = [
            np.load(path.with_name(path.name.replace("activity", name)), mmap_mode="r")
            for name in ("features", "products", "activity", "close")
        ]
        for features, products, activity, close in zip(*parts, strict=True):
            mean = dict(zip(PRODUCTS, torch.from_numpy(np.array(products.mean(0))), strict=True))
            usual = (loss.bleed_of(mean).clamp(min=0) + mean["NN"] + 1e-4 * mean["SS"]).numpy()
            error = products[:, PRODUCTS.index("EE")] + products[:, PRODUCTS.index("NN")]
            lately = ndimage.uniform_filter1d(error.sum(1, float), 4 * STEPS).clip(0)
            tracks.append(Track(features, products, activity, usual, lately, close))
    return tracks


def start(track: Track, rng: np.random.Generator) -> int:
    last, chance = len(track.activity) - STEPS, rng.random()
    words = np.flatnonzero(track.activity[1:] > track.activity[:-1])
    if chance < BEFORE_A_WORD and len(words):
        return int(np.clip(rng.choice(words) - rng.integers(STEPS // 3, STEPS - 16), 0, last))
    return 0 if chance > 1 - FROM_THE_START else int(rng.integers(last))


def batches(tracks: list[Track], rng: np.random.Generator) -> Iterator[list[Tensor]]:
    """The fields of a Track, and whether each track goes on."""
    places = [(tracks[0], 1 << 30)] * TRACKS
    ends = np.cumsum([len(track.activity) for track in tracks])  # to draw them by their length
    while True:
        goes_on = [rng.random() < GOES_ON and at + 2 * STEPS <= len(t.activity) for t, at in places]
        for n in range(TRACKS):
            drawn = tracks[ends.searchsorted(rng.integers(ends[-1]))]
            track = places[n][0] if goes_on[n] else drawn
            places[n] = track, places[n][1] + STEPS if goes_on[n] else start(track, rng)
        arrays = [
            np.stack([t.features[at : at + STEPS] for t, at in places], 1),
            np.stack([t.products[at : at + STEPS].swapaxes(0, 1) for t, at in places], 2),
            np.stack([t.activity[at : at + STEPS] for t, at in places], 1),
            np.stack([t.usual for t, _ in places]),
            np.array([t.lately[at + STEPS // 2] for t, at in places]),
            np.array([t.close for t, _ in places]),
            np.array(goes_on),
        ]
        yield [torch.from_numpy(np.ascontiguousarray(array)).float() for array in arrays]


def share_gradients(network: Network) -> None:
    gradients = [p.grad for p in network.parameters() if p.grad is not None]
    mean = nn.utils.parameters_to_vector(gradients) / WORKERS
    distributed.all_reduce(mean)
    nn.utils.vector_to_parameters(mean, gradients)


def fit(network: Network, tracks: list[Track], rounds: int, worker: int) -> None:
    """Muon for the hidden layers' matrices, and Adam for the rest. All workers call this."""
    hidden = [p for p in network.blocks.parameters() if p.ndim == 2] + [network.read.weight]
    others = [p for p in network.parameters() if not any(p is h for h in hidden)]
    optimisers = [
        torch.optim.Muon(hidden, lr=MATRIX_RATE, weight_decay=0.02),
        torch.optim.Adam(others, lr=OTHER_RATE, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(o, lambda n: min((n + 1) / 50, 1 - n / rounds))
        for o in optimisers
    ]
    states, report = at_rest(TRACKS), []
    for n, batch in zip(
        range(rounds), batches(tracks, np.random.default_rng(worker)), strict=False
    ):
        features, products, activity, usual, lately, close, goes_on = batch
        states = [state.detach() * goes_on.view(-1, *[1] * (state.ndim - 1)) for state in states]
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            logits, speaks, states = network(features / FEATURE_SCALE, states)
        terms = loss.terms(logits, speaks, products, activity, usual, lately, close)
        network.zero_grad()
        torch.stack([loss.WEIGHTS[name] * term for name, term in terms.items()]).sum().backward()
        share_gradients(network)
        nn.utils.clip_grad_norm_(network.parameters(), 2, error_if_nonfinite=True)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        report.append([term.item() for term in terms.values()])
        if len(report) == 500 and worker == 0:
            means = zip(terms, np.mean(report, 0), strict=True)
            print(n + 1, *(f"{name} {mean:.4f}" for name, mean in means), flush=True)
            report.clear()
