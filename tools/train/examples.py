# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns random productions into examples: features, and all that the loss needs of the signals.

The post-filter's output is a weighted sum of four signals, so its error in a band follows from
their inner products, and no spectra need be kept.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from scipy import fft, optimize

import mishaps
import sounds
import tap
from production import OWN_MICROPHONES, Plan, Production, Turn, conversation, produce
from tap import MIC_FRAMES, Observed, Separated

T = TypeVar("T")

# The filters' error, their output, what they removed, what `cancel` and `mask` can take, the
# track's own source, and the noise that it is to keep.
SIGNALS = "EYRCMSN"
PRODUCTS = [a + b for n, a in enumerate("EYRCM") for b in "EYRCM"[n:]]
PRODUCTS += ["YS", "RS", "CS", "MS", "SS", "NN"]
WINDOW_SECONDS = 0.032
FEATURE_SCALE = 25  # to bytes, so that the examples fit in memory; also in tests/lib/postfilter.c

LAYOUTS = {
    "desk": 26,
    "lapel": 22,
    "headset": 4,
    "apart": 3,
    "array": 29,
    "scattered": 11,
    "panned": 5,
}
RATES = {8000: 3, 16000: 60, 22050: 5, 24000: 7, 32000: 2, 44100: 9, 48000: 14}
SOURCES = {1: 4, 2: 48, 3: 27, 4: 18, 6: 2, 8: 1}
LATENCIES = {8: 24, 16: 5, 32: 66, 100: 5}  # ms
HISSING = 0.2  # the share that has a noisy microphone
# A source that is at most this much quieter at a microphone than at its best might belong there.
NEAR_DB = 3


def pick(shares: dict[T, int], rng: Generator) -> T:
    return list(shares)[
        rng.choice(len(shares), p=np.array([*shares.values()]) / sum(shares.values()))
    ]


def draw(rng: Generator) -> Production:
    layout, count = pick(LAYOUTS, rng), pick(SOURCES, rng)
    rate, seconds = (pick(RATES, rng), int(rng.uniform(14, 56))) if count < 5 else (16000, 40)
    mics = max(count + pick({0: 85, 1: 6, 2: 4, -1: 5}, rng), 2)
    if layout == "array":
        count = min(count, 4)
        mics = max(pick({count: 45, 4: 45, 6: 7, 8: 3}, rng), 2)
    voices = rng.random(count) > pick({0.0: 74, 0.4: 20, 1.0: 6}, rng)
    in_turns = (voices | (rng.random(count) < 0.25)) & (rng.random() > 0.22)
    turns = conversation(np.flatnonzero(in_turns).tolist(), seconds, rng)
    turns += [
        Turn(k, 0, seconds, 0 if voices[k] else rng.uniform(-12, 0))
        for k in np.flatnonzero(~in_turns).tolist()
    ]
    plan = Plan(
        layout,
        mics,
        rate,
        seconds,
        turns,
        restless=rng.uniform(0.3, 1.7) * (rng.random() > 0.33),
        noise_db=rng.triangular(15, 25 if layout == "array" else 36, 65),
        reverberation=rng.triangular(0.15, 0.4, 0.8),
        shift=rng.random() < 0.1,
    )
    return produce(plan, [sounds.performer(rate, rng, voice) for voice in voices], rng)


def draw_rough(rng: Generator) -> Production:
    """Talkers with a microphone each, who cut in often. A mishap is to follow."""
    layout, count = pick({"desk": 9, "lapel": 9, "apart": 2}, rng), pick({2: 65, 3: 27, 4: 8}, rng)
    rate, seconds = pick({16000: 85, 24000: 5, 48000: 10}, rng), int(rng.uniform(12, 44))
    turns = conversation(range(count), seconds, rng, eagerness=2)
    restless, noise_db = rng.uniform(0.3, 1.5) * (rng.random() > 0.35), rng.uniform(28, 60)
    plan = Plan(layout, count, rate, seconds, turns, restless, noise_db, rng.uniform(0.2, 0.6))
    return produce(plan, [sounds.performer(rate, rng, True) for _ in range(count)], rng)


def draw_opening(rng: Generator) -> Production:
    """The first turns, in which nothing is known yet of the gains, the delays or the seats."""
    layout = pick({"desk": 50, "lapel": 42, "headset": 2, "apart": 6}, rng)
    count, rate = pick({2: 50, 3: 33, 4: 17}, rng), pick({16000: 85, 24000: 7, 48000: 8}, rng)
    seconds = int(rng.uniform(5, 11))
    turns = conversation(range(count), seconds, rng, eagerness=1.2)
    restless, noise_db = rng.uniform(0, 1.5), rng.triangular(22, 36, 65)
    plan = Plan(layout, count, rate, seconds, turns, restless, noise_db, rng.uniform(0.2, 0.7))
    return produce(plan, [sounds.performer(rate, rng, True) for _ in range(count)], rng)


class Kind(NamedTuple):
    draw: Callable[[Generator], Production]
    wireless: float  # the share that has late links
    recorded: float  # the share that is also taken as a recording


# By turns. A production has only one start, where words are most easily lost, so most are short.
KINDS = [Kind(draw, 0.1, 0.6)] * 3 + [Kind(draw_rough, 0.1, 0.5)] * 2
KINDS += [Kind(draw_opening, 0.35, 0.1)] * 11


def at_mics(tracks: np.ndarray, linear: Separated) -> np.ndarray:
    """(..., mic, frame) as (..., output, frame), by the microphone that each output has."""
    mics = np.repeat(linear.mics.T, MIC_FRAMES, 1)[:, : tracks.shape[-1]]
    return tracks[..., mics, np.arange(mics.shape[1])]


def match(images: np.ndarray, outputs: np.ndarray, levels: np.ndarray, plan: Plan) -> np.ndarray:
    """Each source's output. One that has none of its own stays where it is loudest."""
    homes = levels.argmax(1)
    if plan.layout in OWN_MICROPHONES and len(outputs) == plan.mics:
        homes[: plan.mics] = np.arange(len(homes))[: plan.mics]
        return homes
    fits = np.einsum("sof,of->so", images, outputs)
    fits /= np.linalg.norm(images, axis=2) * np.linalg.norm(outputs, axis=1) + 1e-20
    sources, chosen = optimize.linear_sum_assignment(fits, maximize=True)
    homes[sources] = chosen
    return homes


def belonging(
    images: np.ndarray, x: np.ndarray, y: np.ndarray, levels: np.ndarray, plan: Plan
) -> np.ndarray:
    """(source, output, second): does the output keep the source?

    Besides its own output, so does any whose microphone hears it about as well, as long as the
    filters have not chosen between them or have chosen that one. No voice may fall between two.
    """
    homes = match(images, y, levels, plan)
    images, x, y = (a.reshape(*a.shape[:-1], -1, plan.rate) for a in (images, x, y))
    passed = np.einsum("sotf,otf->sot", images, y) / ((images**2).sum(3) + 1e-20)
    at_home = passed[np.arange(len(homes)), homes][:, None]
    undecided = ((x - y) ** 2).sum(2) < 0.03 * (x**2).sum(2)
    unsure = undecided & (passed > 0.9 * at_home) | (passed > at_home + 0.4) & (at_home < 0.5)
    keeps = unsure & (levels >= levels.max(1, keepdims=True) - NEAR_DB)[..., None]
    keeps[np.arange(len(homes)), homes] = True
    return keeps


def products(signals: list[np.ndarray], centres: np.ndarray, rate: int) -> np.ndarray:
    """(step, product, band) of one track's SIGNALS."""
    size = fft.next_fast_len(int(WINDOW_SECONDS * rate / 16)) * 16
    bands, window = np.repeat(tap.bands(rate, size).T, 2, 0), np.hanning(size).astype("f4") / size
    spectra = {}
    for name, samples in zip(SIGNALS, signals, strict=True):
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, size), size)
        spectra[name] = fft.rfft(frames[centres.clip(0) + size // 2] * window).view("f4")
    return np.stack([(spectra[ab[0]] * spectra[ab[1]]) @ bands for ab in PRODUCTS], 1)


def tracks_of(
    p: Production, levels: np.ndarray, linear: Separated, seen: Observed
) -> dict[str, np.ndarray]:
    rate, y = p.plan.rate, linear.outputs
    images, noise = at_mics(p.images, linear), at_mics(p.noise, linear)
    x = images.sum(0) + noise
    keeps = belonging(images, x, y, levels[:, linear.mics[-2]], p.plan)
    own = (images * np.repeat(keeps, rate, 2)).sum(0)
    times = seen.centres.clip(0) / rate
    activity = np.zeros(seen.features.shape[:2], bool)
    for turn in p.plan.turns:
        during = (times >= turn.start) & (times < turn.start + turn.length)
        activity |= during & keeps[turn.source][:, times.astype(int)]
    signals = y - own - noise, y, x - y, seen.cancelled, seen.masked, own, noise
    terms = np.array(
        [
            products([s[o] / (x[o].std() + 1e-9) for s in signals], seen.centres, rate)
            for o in range(len(y))
        ]
    )
    activity &= terms[:, :, PRODUCTS.index("SS")].any(2)  # not while muted
    return {
        "features": (seen.features * FEATURE_SCALE).round().astype("i1"),
        "products": terms,
        "activity": activity,
        "close": np.full(len(y), p.plan.layout in OWN_MICROPHONES),
    }


def misplaces(seed: int, plan: Plan) -> bool:
    """The learner seldom does, and the network must know what to do when it does."""
    return plan.layout in ("desk", "lapel", "headset") and seed % 11 == 0


def befall(p: Production, kind: Kind, rng: Generator) -> None:
    layout, rough = p.plan.layout, kind.draw is draw_rough
    mishaps.uneven_gains(p, rng, 1.5 if layout == "array" else 6)
    if rough and layout == "apart":
        mishaps.call_echo(p, rng)
    elif rough:
        for n in rng.choice(len(mishaps.WORST), pick({1: 5, 2: 4, 3: 1}, rng), replace=False):
            mishaps.WORST[n](p, rng)
    elif rng.random() < (0.3 if layout in OWN_MICROPHONES else 0.08):
        mishaps.MISHAPS[rng.integers(len(mishaps.MISHAPS))](p, rng)
    if layout in OWN_MICROPHONES and rng.random() < kind.wireless:
        mishaps.wireless(p, rng)
    if layout in OWN_MICROPHONES and rng.random() < HISSING:
        mishaps.hiss(p, rng)


def make(seed: int, folder: Path) -> None:
    """One production, live and perhaps as a recording too."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    p = kind.draw(rng)
    plan = p.plan
    levels = 10 * np.log10((p.images**2).mean(2) + 1e-20)
    befall(p, kind, rng)
    told = rng.random() < (0.7 if plan.layout == "array" else 0.2)
    sources = min(max(len(p.images), 2), plan.mics) if told else plan.mics
    mixture = p.mixture
    settings = [(pick(LATENCIES, rng), 0), (1000, 90000)]
    for latency, ahead in settings[: 1 + (rng.random() < kind.recorded)]:
        frames = latency * plan.rate // 1000
        block = 1 << int(np.log2(min(frames / 6, 0.128 * plan.rate)))
        linear = tap.separate(mixture, plan.rate, sources, latency, ahead)
        if misplaces(seed, plan) and sources == plan.mics and len(p.images) > 1:
            mishaps.misplaced(p, linear.outputs, np.random.default_rng([seed, latency]))
        seen = tap.observe(mixture, linear, plan.rate, block, frames - 2 * block)
        for name, values in tracks_of(p, levels, linear, seen).items():
            np.save(folder / f"{seed}-{latency}.{name}.npy", values)
