# SPDX-License-Identifier: LGPL-2.1-or-later
"""People who lean and turn as they talk. Bars are a few dB under what is reached."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import instruments
from conversations import MODES, ceiling, draw, judge, kept_db, talker
from product import through_element
from production import Turn

NOTE_SECONDS = 4


@pytest.mark.parametrize(
    ("layout", "talkers", "seconds", "rate"),
    [("desk", 2, 40, 16000), ("lapel", 3, 50, 16000), ("lapel", 2, 30, 48000)],
)
def test_conversation(layout, talkers, seconds, rate):
    take = draw(layout, talkers, seconds, seconds, rate)
    best = ceiling(take)
    for mode, whole, overlap in ("live", 9, 6), ("call", 8.5, 4), ("recording", 13, 11):
        outputs = through_element(take.mixture, rate, *MODES[mode])
        got = judge(take, outputs)
        assert got.whole >= whole and got.overlap >= overlap, mode
        assert got.bleed >= best.bleed - 4.5 and got.treble >= best.treble - 2, mode
        assert abs(got.tone) <= 2.5 and got.worst >= -0.5, mode
        assert kept_db(take, outputs, 0) >= -2 and got.kept >= -6, mode


def test_a_recording_follows_heads_while_two_speak():
    """The best fixed filters and the network alone give 17.7 dB here."""
    take = draw("lapel", 3, 50, 50)
    assert judge(take, through_element(take.mixture, 16000, *MODES["recording"])).overlap >= 18.5


def following_gain(take, *properties):
    """Any suppression follows heads, and with this little the network does nothing."""
    fixed, following = (
        judge(take, through_element(take.mixture, take.plan.rate, depth, *properties)).overlap
        for depth in ("suppression=0", "suppression=0.0001")
    )
    return following - fixed


@pytest.mark.parametrize(("rate", "mode"), [(16000, "live"), (16000, "call"), (48000, "live")])
def test_a_live_stream_follows_heads_while_two_speak(rate, mode):
    turns = [Turn(n % 2, 1 + 3 * n, 4.5 if n > 3 else 3, 0) for n in range(9)]
    takes = [draw("desk", 2, 30, seed, rate, turns, restless=1.3) for seed in range(2)]
    assert np.mean([following_gain(take, *MODES[mode]) for take in takes]) >= 0.5


def test_still_talkers_are_not_followed():
    assert abs(following_gain(draw("desk", 2, 30, restless=0))) <= 0.01


def singer(hertz, rng):
    """Talks, but holds a note with vibrato in a turn of NOTE_SECONDS."""
    say = talker(int(hertz), 16000, rng)

    def perform(frames):
        if frames != NOTE_SECONDS * 16000:
            return say(frames)
        swing = np.sin(np.arange(frames) * rng.uniform(0.0018, 0.0024) + rng.uniform(0, 6))
        phase = np.cumsum(1 + 0.01 * swing) * 2 * np.pi * hertz / 16000
        return sum(np.sin(n * phase + rng.uniform(0, 6)) / n for n in range(1, 16))

    return perform


@pytest.mark.parametrize("mode", ["live", "recording"])
def test_two_sing_the_same_note(mode):
    turns = [Turn(n % 2, 1 + 3 * n, 3, 0) for n in range(6)]
    turns += [Turn(0, 20, NOTE_SECONDS, 0), Turn(1, 20, NOTE_SECONDS, -3)]
    for seed in range(4):
        rng = np.random.default_rng(seed)
        singers = [singer(hertz + 30 * seed, rng) for hertz in (180, 181)]
        take = draw(("desk", "lapel")[seed % 2], 0, 25, seed, turns=turns, others=singers)
        take.plan = replace(take.plan, turns=turns[6:])
        assert kept_db(take, through_element(take.mixture, 16000, *MODES[mode]), 0) >= -3, seed


def test_from_the_first_word():
    for seed in range(3):
        take = draw("desk", 2, 4, seed, turns=[Turn(0, 0.5, 1.5, 0), Turn(1, 2.3, 1.5, 0)])
        got = judge(take, through_element(take.mixture, take.plan.rate))
        assert got.bleed >= 10 and got.kept >= -1


@pytest.mark.parametrize("sound", [instruments.drum, instruments.notes, instruments.steady_noise])
def test_a_talker_beside_an_instrument(sound):
    seconds, rate = 24, 16000
    turns = [Turn(1, 0, seconds, -3)] + [Turn(0, start, 3, 0) for start in range(1, 20, 6)]
    play = partial(sound, rate=rate, rng=np.random.default_rng(1))
    take = draw("desk", 1, seconds, turns=turns, others=[play])
    got = judge(take, through_element(take.mixture, rate))
    linear = judge(take, through_element(take.mixture, rate, "suppression=0"))
    assert got.whole >= linear.whole + 1 and got.kept >= -1
