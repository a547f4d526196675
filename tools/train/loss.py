# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the network is trained to lower. Tensors are (step, track, ..., band)."""

import torch
from torch import Tensor
from torch.nn import functional

from examples import PRODUCTS

# Taking from a track's own source costs this much more than leaving as much bleed.
OWN_VOICE = 1.5
WORD_STEPS = 16  # a quarter of a second, over which the own source must keep its level
LEAST_KEPT = 0.92
# On a talker's own microphone a word counts so many times, and more again if it is louder than the
# bleed. At an array, that would keep both tracks open until the filters have chosen.
CLOSE, CLEAR = 2.5, 5
COMPRESSION = 0.4  # of each band's error, so that quiet bleed counts beside loud
WEIGHTS = {
    "error": 1,
    "harm": 2,
    "scene": 0.5,
    "bands": 3,
    "floor": 2,
    "worse": 1,
    "kept": 13,
    "onsets": 25,
    "activity": 0.3,
}


def bleed_of(p: dict[str, Tensor]) -> Tensor:
    """Its power at the microphone: the filters' error and what they removed."""
    return p["EE"] + 2 * p["ER"] + p["RR"]


def errors(logits: Tensor, p: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """The power of the output's error, and its product with the own source."""
    keep, restore, cancel, mask = torch.sigmoid(logits).permute(3, 0, 1, 2).contiguous()
    shares = {"Y": keep - 1, "R": keep * restore, "C": -keep * cancel, "M": -keep * mask}
    error, own = p["EE"], p["YS"]
    for n, (a, share) in enumerate(shares.items()):
        later = p["E" + a]
        for b in list(shares)[n + 1 :]:
            later = torch.addcmul(later, shares[b], p[a + b])
        error = torch.addcmul(error, share, torch.addcmul(2 * later, share, p[a + a]))
        own = torch.addcmul(own, share, p[a + "S"])
    return error.clamp(min=0), own


def terms(
    logits: Tensor,
    speaks: Tensor,
    products: Tensor,
    activity: Tensor,
    usual: Tensor,
    lately: Tensor,
    close: Tensor,
) -> dict[str, Tensor]:
    """`products` is (product, step, track, band). `usual` is (track, band): the mean power of the
    bleed and the noise at the microphone, over the whole production. `lately` is (track): the mean
    power of the filters' error in the seconds around. `close` is (track): whether the microphone is
    its talker's own."""
    p = dict(zip(PRODUCTS, products, strict=True))
    error, kept = errors(logits, p)
    linear, own, noise = p["EE"], p["SS"], p["NN"]
    cost = error + OWN_VOICE * torch.relu(own - kept) ** 2 / (own + 1e-12)
    mean, scale = cost.sum(2).mean(0), usual.sum(1)
    inaudible = (0.01 * linear + 0.3 * noise + 3e-5 * own).sum(2).mean(0) + 1e-9
    by_band = usual**0.7 * (scale[:, None] / 24) ** 0.3 + 1e-12
    noise_floor = 0.5 * (noise + noise.mean(0)) + 1e-4 * usual + 1e-12

    def by_word(values: Tensor) -> Tensor:
        return functional.avg_pool1d(values.sum(2).T, WORD_STEPS, WORD_STEPS // 2)

    word = by_word(own)
    audible = word / (word + by_word(0.01 * linear + 3 * noise) + 1e-9)
    clear = (2 * word / (word + by_word(bleed_of(p) + noise).clamp(min=0) + 1e-9)).clamp(max=1) ** 2
    spoken = by_word(activity[..., None]) * audible
    spoken *= torch.where(close[:, None] > 0, CLOSE * (1 + CLEAR * clear), 1)
    lost = torch.relu(LEAST_KEPT - by_word(kept) / (word + 1e-9)).clamp(max=1)
    worse = by_word(cost) / (by_word(1.5 * linear + noise + 3e-4 * own) + 1e-9)
    now = own.sum(2)
    before = functional.avg_pool1d(now.T, 4, 1).T[:-2]
    rises = torch.relu(1 - 3 * before / (now[5:] + 1e-9))
    rises *= (now / (now + (0.5 * linear + 10 * noise).sum(2) + 1e-9))[5:]
    clipped = torch.relu(LEAST_KEPT - kept.sum(2) / (now + 1e-9))[5:].clamp(max=1)
    return {
        "error": torch.log10((mean + inaudible) / (linear.sum(2).mean(0) + inaudible)).mean(),
        "harm": 4 * torch.log1p(mean / (4 * (lately + inaudible))).mean(),
        "scene": torch.log1p(mean / (0.3 * scale + inaudible)).mean() * 5,
        "bands": (((cost + 0.3 * noise) / (by_band + 0.03 * own) + 1e-4) ** COMPRESSION).mean(),
        "floor": torch.log10(1 + cost / (noise_floor + own)).mean(),
        "worse": torch.log10(worse.clamp(min=1)).mean(),
        "kept": (spoken * lost * (lost + 0.1)).mean() * 3,
        "onsets": (rises * clipped**2).mean() * 3,
        "activity": functional.binary_cross_entropy_with_logits(speaks, activity),
    }
