# SPDX-License-Identifier: LGPL-2.1-or-later
"""The product's own filters and features, through tap.c. Arrays are (channel, frame)."""

import ctypes
from ctypes import byref, c_bool, c_double, c_int, c_void_p
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

BUILD = Path(__file__).resolve().parents[2] / "build"
BANDS, FEATURES, MIC_FRAMES = 24, 32, 256
CANCEL, MASK = 2, 3


class Take(ctypes.Structure):
    _fields_ = [(name, c_int) for name in "rate inputs outputs frames block lead".split()] + [
        (name, c_void_p) for name in ("x", "y", "mics", "boosts_db")
    ]


class Framing(ctypes.Structure):
    _fields_ = [(name, c_int) for name in ("hop", "size", "synthesis", "hops")]


class Separated(NamedTuple):
    outputs: np.ndarray
    mics: np.ndarray  # (frame / MIC_FRAMES, output)
    boosts_db: np.ndarray  # (frame / MIC_FRAMES, input)


class Observed(NamedTuple):
    features: np.ndarray  # (output, step, band, feature)
    centres: np.ndarray  # of the frames on which each step's gains act
    cancelled: np.ndarray  # what the cancel gain takes from the outputs when wide open
    masked: np.ndarray


def pointer(array: np.ndarray) -> c_void_p:
    return c_void_p(array.ctypes.data)


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(BUILD / "tools/train/libtap.so"))
    loaded.tap_framing.restype = Framing
    return loaded


def call(name: str, *arguments: Any) -> None:
    function = library()[name]
    function.restype = c_bool
    if not function(*arguments):
        raise MemoryError(name)


def separate(
    mixture: np.ndarray, rate: int, sources: int, latency_ms: float, ahead_ms: float
) -> Separated:
    x = np.ascontiguousarray(mixture, "f4")
    y = np.zeros((sources, x.shape[1]), "f4")
    mics = np.zeros((x.shape[1] // MIC_FRAMES + 1, sources), "i4")
    boosts_db = np.zeros((len(mics), len(x)), "f4")
    take = Take(rate, len(x), sources, x.shape[1], 0, 0, *map(pointer, (x, y, mics, boosts_db)))
    call("tap_separate", byref(take), c_double(latency_ms), c_double(ahead_ms))
    return Separated(y, mics, boosts_db)


def observe(mixture: np.ndarray, linear: Separated, rate: int, block: int, lead: int) -> Observed:
    """The last moments are lost, to the delay."""
    framing = library().tap_framing(rate, block)
    frames, step = mixture.shape[1] // block * block, framing.hops * framing.hop
    delay = lead + framing.synthesis - framing.hop
    x = np.ascontiguousarray(mixture[:, :frames], "f4")
    y = np.pad(linear.outputs, ((0, 0), (lead, 0)))[:, :frames]
    inputs = pointer(linear.mics), pointer(linear.boosts_db)
    take = Take(rate, len(x), len(y), frames, block, lead, pointer(x), None, *inputs)
    features = np.zeros((-(-frames // step), len(y), FEATURES, BANDS), "f4")
    taken = []
    for gain in CANCEL, MASK:
        changed = y.copy()
        call("tap_observe", byref(take), gain, pointer(features), pointer(changed))
        taken.append(linear.outputs[:, : frames - delay] - changed[:, delay:])
    glide = ((framing.hops + 1) // 2 - 1) * framing.hop
    centres = (
        np.arange(len(features)) * step
        + (step + framing.hop + glide - framing.synthesis) // 2
        - lead
    )
    whole = centres < frames - delay
    return Observed(features[whole].transpose(1, 0, 3, 2), centres[whole], *taken)


def bands(rate: int, size: int) -> np.ndarray:
    """The weights (band, bin) of a spectrum of `size` samples."""
    weights = np.zeros((BANDS, (size // 16 + 1) * 8), "f4")
    call("tap_bands", rate, size, pointer(weights))
    return weights[:, : size // 2 + 1]
