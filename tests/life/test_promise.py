# SPDX-License-Identifier: LGPL-2.1-or-later
"""Whatever befalls the tracks, an utterance keeps its level in its own talker's."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest

import mishaps
from conversations import MODES, draw, ratio_db, span
from product import through_element

RATE = 16000
EVENTS = [
    mishaps.automatic_gain,
    mishaps.bumps,
    mishaps.clipping,
    mishaps.fader,
    mishaps.gates,
    mishaps.hum,
    mishaps.slip,
    mishaps.switched_off,
    mishaps.turned_down,
    mishaps.uneven_gains,
    mishaps.unlike_microphones,
]


@cache
def conversation(number):
    return draw(("desk", "lapel")[number % 2], 2 + number // 2 % 2, 30, 100 + number)


def befall(seed):
    """A conversation after up to three events, and the channels that its recorder wrote."""
    rng = np.random.default_rng(seed)
    take = deepcopy(conversation(seed // 3))
    events = rng.choice(EVENTS, rng.integers(1, 4), replace=False)
    for event in events:
        event(take, rng)
    mics = take.mixture
    extras = [mics.sum(0), mics[0] / 10, 0 * mics[0]]  # a mix, a safety track and a dead input
    channels = np.array([*mics, *(extra for extra in extras if rng.random() < 0.25)])
    return take, channels, [event.__name__ for event in events]


def broken_turns(take, outputs):
    """Until their own microphone has heard them best, a talker may be in a louder one's track."""
    inputs, heard = take.mixture, set()
    for turn in sorted(take.plan.turns, key=lambda turn: turn.start):
        during, own = span(turn, RATE), turn.source
        voice = take.images[own, :, during].astype(float)
        powers = (voice**2).sum(1)
        if ratio_db(voice[own], inputs[own, during] - voice[own]) <= 0:
            continue  # fainter than the bleed, or muted
        tracks = [own] if own in heard else np.flatnonzero(powers >= powers[own])
        if powers.argmax() == own:
            heard.add(own)
        if max(outputs[k, during] @ voice[k] / powers[k] for k in tracks) < 10 ** (-2 / 20):
            yield turn


@pytest.mark.parametrize("seed", range(12))
def test_random_events(seed):
    take, channels, events = befall(seed)
    for mode in "live", "recording":
        outputs = through_element(channels, RATE, *MODES[mode])
        assert not list(broken_turns(take, outputs)), (mode, events)


def test_a_recording_spares_a_word_that_the_network_doubts():
    take, channels, _ = befall(476)
    assert not list(broken_turns(take, through_element(channels, RATE, *MODES["recording"])))
