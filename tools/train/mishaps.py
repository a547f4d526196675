# SPDX-License-Identifier: LGPL-2.1-or-later
"""What equipment and people do to the tracks. Each function changes a production in place."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from production import Production, shelved


def turn(p: Production, gains: np.ndarray, mics: int | slice = slice(None)) -> None:
    p.images[:, mics] *= gains.astype("f4")
    p.noise[mics] *= gains.astype("f4")


def smoothed(values: np.ndarray, seconds: float, rate: int) -> np.ndarray:
    share = 1 / (seconds * rate)
    return signal.lfilter([share], [1, share - 1], values)


def level(p: Production, seconds: float) -> np.ndarray:
    """Of each microphone, against its usual one."""
    mixture = p.mixture
    return np.sqrt(smoothed(mixture**2, seconds, p.plan.rate) / mixture.var(1, keepdims=True))


def uneven_gains(p: Production, rng: Generator, most_db: float = 15) -> None:
    turn(p, 10 ** (rng.uniform(-most_db, most_db, (p.plan.mics, 1)) / 20))


def unlike_microphones(p: Production, rng: Generator) -> None:
    """Each has its own tone, and a few milliseconds of delay."""
    for mic in range(p.plan.mics):
        seed, late = rng.integers(1 << 31), int(rng.uniform(0, 0.004) * p.plan.rate)
        for tracks in p.images[:, mic], p.noise[mic]:
            toned = shelved(tracks, p.plan.rate, 6, np.random.default_rng(seed))
            tracks[:] = np.roll(toned, late, -1)


def wireless(p: Production, rng: Generator) -> None:
    """Some microphones come over digital links, which take 2 to 22 ms."""
    for mic in rng.permutation(p.plan.mics)[: rng.integers(1, p.plan.mics)]:
        late = int(rng.uniform(0.002, 0.022) * p.plan.rate)
        for tracks in p.images[:, mic], p.noise[mic]:
            tracks[:] = np.roll(tracks, late, -1)


def hiss(p: Production, rng: Generator) -> None:
    """One microphone is noisier than the rest, from a cheap preamplifier or a fan nearby."""
    mic = rng.integers(p.plan.mics)
    white = rng.standard_normal(p.noise.shape[1])
    noise = smoothed(white, 10 ** rng.uniform(0, 1.3) / p.plan.rate, p.plan.rate)
    p.noise[mic] += noise * (p.noise[mic].std() / noise.std() * 10 ** rng.uniform(-0.3, 0.6))


def gates(p: Production, rng: Generator) -> None:
    """On most microphones, each with a threshold of its own."""
    count = p.plan.mics, 1
    thresholds = rng.uniform(0.15, 0.8) * rng.uniform(0.7, 1.2, count) * (rng.random(count) < 0.9)
    is_open = level(p, rng.uniform(0.02, 0.08)) > thresholds
    gains = smoothed(is_open, 10 ** rng.uniform(-2.6, -1.7), p.plan.rate) ** rng.uniform(0.5, 1)
    turn(p, np.maximum(gains * (gains > 1e-6), rng.choice([0, 0, 0.03, 0.2])))


def automatic_gain(p: Production, rng: Generator) -> None:
    followed = np.maximum(level(p, 10 ** rng.uniform(-1.3, 0.2)), rng.uniform(0.1, 0.5))
    turn(p, followed ** -rng.uniform(0.4, 0.9))


def fader(p: Production, rng: Generator) -> None:
    """One microphone is muted, or turned, for a while."""
    gains = np.ones(p.noise.shape[1])
    first = int(rng.uniform(0, 0.7) * len(gains))
    gains[first : first + int(rng.uniform(0.2, 0.8) * len(gains))] = rng.choice(
        [0, 0, 0.06, 0.3, 3]
    )
    turn(p, gains, int(rng.integers(p.plan.mics)))


def switched_off(p: Production, rng: Generator) -> None:
    """At the microphone, so that the recorder's noise stays."""
    first = int(rng.uniform(0, 0.6) * p.noise.shape[1])
    during = slice(first, first + int(rng.uniform(0.1, 0.5) * p.noise.shape[1]))
    p.images[:, rng.integers(p.plan.mics), during] = 0


def mute_switch(p: Production, rng: Generator) -> None:
    """Used now and then. The room's noise goes with the voices, and the recorder's stays."""
    mic, left = rng.integers(p.plan.mics), 10 ** rng.uniform(-1.6, -0.3)
    is_on = np.ones(p.noise.shape[1], bool)
    for first in rng.uniform(0, 0.8, rng.integers(1, 4)) * len(is_on):
        is_on[int(first) : int(first + rng.uniform(1, 8) * p.plan.rate)] = False
    p.images[:, mic, ~is_on] = 0
    p.noise[mic, ~is_on] *= left


def slip(p: Production, rng: Generator) -> None:
    """One track moves by a few milliseconds."""
    mic, first = rng.integers(p.plan.mics), int(rng.uniform(0.2, 0.7) * p.noise.shape[1])
    frames = int(rng.uniform(-0.006, 0.006) * p.plan.rate)
    p.images[:, mic, first:] = np.roll(p.images[:, mic, first:], frames, -1)


def call_echo(p: Production, rng: Generator) -> None:
    """Each talker comes back late in the next one's track."""
    for k, image in enumerate(p.images):
        late = int(rng.uniform(0.1, 0.45) * p.plan.rate)
        echo = shelved(image[k, :-late], p.plan.rate, 6, rng) * 10 ** rng.uniform(-1.1, -0.45)
        image[(k + 1) % p.plan.mics, late:] += echo


def turned_down(p: Production, rng: Generator) -> None:
    """So far that its own talker is louder in the other microphones."""
    gains = np.ones(p.noise.shape[1])
    gains[int(rng.uniform(0.2, 0.6) * len(gains)) :] = 10 ** rng.uniform(-1.4, -0.6)
    turn(p, gains, int(rng.integers(p.plan.mics)))


def bumps(p: Production, rng: Generator) -> None:
    """They are part of their own microphone's sound."""
    for _ in range(p.plan.seconds // 4):
        time = np.arange(int(rng.uniform(0.02, 0.2) * p.plan.rate)) / p.plan.rate
        thump = np.sin(2 * np.pi * rng.uniform(40, 200) * time)
        thump += rng.standard_normal(len(time)) * rng.choice([0, 0.03, 0.5])
        first = rng.integers(p.noise.shape[1] - len(time))
        thump *= np.hanning(len(time)) * 10 ** rng.uniform(-1.5, 0.3)
        p.noise[rng.integers(p.plan.mics), first : first + len(time)] += thump


def hum(p: Production, rng: Generator) -> None:
    phase = 2 * np.pi * rng.choice([50, 60]) * np.arange(p.noise.shape[1]) / p.plan.rate
    buzz = np.sum([np.sin(k * phase) * rng.random() / k for k in (1, 2, 3, 5, 7)], 0)
    p.noise += np.outer(10 ** rng.uniform(-2, -0.7, p.plan.mics) * p.mixture.std(), buzz)


def lost_packets(p: Production, rng: Generator) -> None:
    packet = int(rng.uniform(0.005, 0.04) * p.plan.rate)
    kept = np.repeat(rng.random(p.noise.shape[1] // packet + 1) > 0.02, packet)
    turn(p, np.where(kept[: p.noise.shape[1]], 1, 0.5))  # a guess fills them


def clipping(p: Production, rng: Generator) -> None:
    sizes = abs(p.mixture) + 1e-9
    turn(p, (sizes.max() * rng.uniform(0.15, 0.5) / sizes).clip(max=1))


def misplaced(p: Production, outputs: np.ndarray, rng: Generator) -> None:
    """For a while, the filters put one source's bass, treble or all in another's output."""
    source, other = rng.permutation(min(len(p.images), len(outputs)))[:2]
    images, first = p.images[source], int(rng.uniform(0, 0.6) * outputs.shape[1])
    if (side := rng.choice(["low", "high", "all", "all"])) != "all":
        edge = signal.butter(2, 10 ** rng.uniform(2.4, 3.4), side, fs=p.plan.rate, output="sos")
        images = signal.sosfiltfilt(edge, images)
    share = rng.choice([0.4, 0.7, 0.9, 0.99])
    during = np.s_[first : first + int(rng.uniform(0.2, 0.6) * outputs.shape[1])]
    outputs[source, during] -= share * images[source, during]
    outputs[other, during] += share * images[other, during]


MISHAPS = [uneven_gains, unlike_microphones, gates, automatic_gain, fader] * 2
MISHAPS += [uneven_gains, bumps, hum, lost_packets, clipping, switched_off, mute_switch, slip]
WORST = [turned_down, gates] * 4 + [bumps, uneven_gains] * 2
WORST += [fader, automatic_gain, slip, mute_switch] * 2
WORST += [switched_off, clipping, unlike_microphones]
