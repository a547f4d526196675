# SPDX-License-Identifier: LGPL-2.1-or-later
"""What equipment and people do to the tracks must not cost anyone their words."""

from copy import deepcopy
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from scipy import fft

import instruments
import mishaps
from conversations import MODES, draw, judge, kept_db, own_voices, powers, ratio_db, span
from product import through_element
from production import Turn

RATE = 16000
both_modes = pytest.mark.parametrize("mode", ["live", "recording"])


@both_modes
@pytest.mark.parametrize("noise_stays", [False, True])
def test_a_guest_is_muted_and_then_listens(mode, noise_stays):
    turns = [Turn(1, 0, 4, 0)] + [Turn(0, start, 4, 0) for start in range(4, 40, 4)]
    muted = np.s_[5 * RATE : 20 * RATE]
    for seed in range(3):
        take = draw("lapel", 2, 40, seed, turns=turns, restless=0, noise_db=50)
        take.images[:, 1, muted] = 0
        take.noise[1, muted] *= noise_stays
        assert kept_db(take, through_element(take.mixture, RATE, *MODES[mode])) >= -1


@both_modes
@pytest.mark.parametrize("noise_left", [1, 0.1])
def test_a_mute_that_leaves_noise_costs_no_more_than_silence(mode, noise_left):
    take, muted, after = two_people(), np.s_[1, 13 * RATE : 22 * RATE], np.s_[:, 22 * RATE :]
    errors = []
    for left in noise_left, 0:
        mixture = take.mixture
        mixture[muted] = left * take.noise[muted]
        errors.append(through_element(mixture, RATE, *MODES[mode]) - own_voices(take))
    assert ratio_db(errors[0][after], errors[1][after]) <= 3


def test_words_and_room_tone_after_a_mute_that_left_faint_noise():
    """Against that noise, the microphone would seem the nearest to everyone."""
    turns = [Turn(k, 1 + 3 * n, 3.1, 0) for n, k in enumerate([2, 0, 1, 0, 1, 0])]
    muted, after = np.s_[5 * RATE : 13 * RATE], np.s_[15 * RATE + RATE // 2 :]
    for seed in range(6):
        take = draw(("desk", "lapel")[seed % 2], 3, 19, 300 + seed, turns=turns)
        take.images[:, 2, muted] = 0
        take.noise[2, muted] *= 0.05
        outputs = through_element(take.mixture, RATE)
        tone, noise = (powers(tracks[2:, after], RATE // 5) for tracks in (outputs, take.noise))
        assert kept_db(take, outputs, 0) >= -1, seed
        assert abs(10 * np.log10(tone.min() / noise.min())) <= 3, seed


def test_a_second_mute_is_no_fall_of_the_noise():
    turns = [Turn(0, 1, 2, 0), Turn(1, 3, 3, 0), Turn(0, 7, 4, 0), Turn(1, 12.2, 1, 0)]
    tones = []
    for seed in range(8084, 8092):
        take = draw("lapel", 2, 22, seed, turns=[*turns, Turn(0, 13, 9, 0)])
        for start, end in (9, 12), (13.5, 16):
            muted = np.s_[int(start * RATE) : end * RATE]
            take.images[:, 1, muted] = 0
            take.noise[1, muted] *= 0.05
        output, noise = (
            powers(tracks[1:, 18 * RATE :], RATE // 2)
            for tracks in (through_element(take.mixture, RATE), take.noise)
        )
        tones.append(10 * np.log10(np.median(output / noise)))
    assert abs(np.median(tones)) <= 2


@pytest.mark.parametrize(("gain", "fan"), [(0.25, 1), (1, 8)])
def test_a_microphone_comes_back_quieter_from_a_mute(gain, fan):
    """It is turned down meanwhile, or a fan stops. The other talker leaves no pause after."""
    turns = [Turn(0, 1, 3, 0), Turn(1, 4, 4, 0), Turn(0, 8, 16, 0)]
    back, tones = 16 * RATE, []
    for seed in range(7050, 7058):
        take = draw(("lapel", "desk")[seed > 7055], 2, 24, seed, turns=turns)
        take.noise[1, : 10 * RATE] *= fan
        take.images[:, 1, 10 * RATE : back] = 0
        take.noise[1, 10 * RATE : back] *= 0.05
        mishaps.turn(take, np.where(np.arange(24 * RATE) < back, 1, gain), 1)
        output, heard, noise = (
            powers(tracks[1:, back:], RATE // 2)[0]
            for tracks in (through_element(take.mixture, RATE), take.mixture, take.noise)
        )
        assert 10 * np.log10((output / heard).max()) <= 2, seed
        tones.append(10 * np.log10(np.median(output[8:] / noise[8:])))
    assert abs(np.mean(tones)) <= 1.5


@both_modes
def test_two_talkers_share_a_microphone(mode):
    """The second microphone is across the table, and nobody's."""
    turns = [Turn(0, start, 3, 0) for start in range(0, 30, 6)]
    take = draw("lapel", 2, 30, 1, turns=turns, restless=0)
    turns = [turn._replace(start=turn.start + 3) for turn in turns]
    other = draw("lapel", 2, 30, 2, turns=turns, restless=0)
    take.images[0] += other.images[0]
    take.plan = replace(take.plan, turns=[*take.plan.turns, *turns])
    assert kept_db(take, through_element(take.mixture, RATE, *MODES[mode])) >= -1


def nearness_db(take, tracks, since):
    """For each talker, how near the best track comes to some microphone's sound of them."""
    images = take.images[..., since * RATE :]
    errors = ((tracks[:, None, None, since * RATE :] - images) ** 2).sum(3)
    return 10 * np.log10(((images**2).sum(2) / errors).max((0, 2)))


def test_talkers_at_an_array_keep_their_tracks():
    """Each turn after the first round comes out where that talker's others do."""
    turns = [Turn(n % 3, 3 * n, 3.2, 0) for n in range(16)]
    for seed in 0, 2:
        take = draw("array", 3, 49, seed, turns=turns, mics=5, noise_db=30)
        outputs = through_element(take.mixture, RATE, "sources=3")
        alone = [span(turn._replace(start=turn.start + 0.5, length=2.5), RATE) for turn in turns]
        levels = np.array([(outputs[:, during] ** 2).sum(1) for during in alone[3:]])
        tracks = [*levels.argmax(1)]
        assert (np.sort(levels)[:, -1] > 4 * np.sort(levels)[:, -2]).all(), seed
        assert tracks[3:] == tracks[:-3] and len(set(tracks)) == 3, seed


@pytest.mark.parametrize("seed", [3, 4])
def test_no_talker_stays_in_the_spare_microphones(seed):
    turns = [Turn(n % 3, 3 * n, 3.6, 0) for n in range(13)]
    take = draw("array", 3, 40, seed, turns=turns, mics=6, restless=0, noise_db=40)
    outputs = through_element(take.mixture, RATE, "sources=3")
    assert nearness_db(take, outputs, 25).min() >= 12


def test_a_long_mute_is_no_worse_for_what_precedes_it_than_the_end():
    take = draw("lapel", 2, 60, 4)
    mixture, before = take.mixture, np.s_[:, : 20 * RATE]
    mixture[0, 22 * RATE :] = 0
    muted, ended = (
        through_element(tracks, RATE, *MODES["recording"])[before] - own_voices(take)[before]
        for tracks in (mixture, mixture[:, : 22 * RATE])
    )
    assert ratio_db(muted, ended) <= 1


@cache
def two_people():
    return draw("lapel", 2, 30, 7, restless=0)


@both_modes
def test_hum_stays_as_it_was_and_costs_nothing(mode):
    take, late = two_people(), np.s_[:, 10 * RATE :]
    phase = 2 * np.pi * 59.97 * np.arange(30 * RATE) / RATE
    hum = np.outer([0.2, 0.1], sum(np.sin(k * phase) / k for k in (1, 2, 3, 5)))
    hum *= take.mixture.std()
    clean, humming = (through_element(take.mixture + h, RATE, *MODES[mode]) - h for h in (0, hum))
    own = own_voices(take)
    assert ratio_db((humming - own)[late], (clean - own)[late]) <= 4


@both_modes
def test_a_bump_stays_in_its_own_track(mode):
    mixture, time = two_people().mixture / 4, np.arange(RATE // 10)
    thump = 0.7 * np.sin(2 * np.pi * 70 * time / RATE) * np.hanning(len(time))
    bumps = [start + time for start in range(12 * RATE, 30 * RATE, 2 * RATE)]
    for bump in bumps:
        mixture[0, bump] += thump
    outputs = through_element(mixture, RATE, *MODES[mode])
    assert max(ratio_db(outputs[1, bump], mixture[1, bump]) for bump in bumps) <= 2


def test_a_microphone_is_turned_down():
    for mic, second in (0, 12), (1, 16), (0, 21):
        take = deepcopy(two_people())
        mishaps.turn(take, np.where(np.arange(30 * RATE) < second * RATE, 1, 1 / 16), mic)
        assert kept_db(take, through_element(take.mixture, RATE), 0) >= -2, second


@both_modes
@pytest.mark.parametrize("event", [mishaps.gates, mishaps.automatic_gain])
def test_dynamics_on_each_microphone(mode, event):
    take = deepcopy(two_people())
    event(take, np.random.default_rng(2))
    got = judge(take, through_element(take.mixture, RATE, *MODES[mode]))
    assert got.whole >= 3 and got.kept >= -2.5


@pytest.mark.parametrize("late_ms", [6, 12, 19])
def test_a_wireless_microphone_is_late(late_ms):
    """So it hears even its own talker last, from the first turn on."""
    turns, wholes = [Turn(n % 3, 1 + 3 * n, 3.2, 0) for n in range(4)], []
    for seed in range(6):
        take = draw(("desk", "lapel")[seed % 2], 3, 14, 10 * late_ms + seed, turns=turns)
        mishaps.uneven_gains(take, np.random.default_rng(seed), 6)
        take.images[:, 0] = np.roll(take.images[:, 0], late_ms * RATE // 1000, -1)
        got = judge(take, through_element(take.mixture, RATE))
        assert got.kept >= -1, seed
        wholes.append(got.whole)
    assert np.mean(wholes) >= 14


@pytest.mark.parametrize(("mode", "least"), [("live", 8), ("recording", 15)])
def test_a_microphone_is_far_weaker_and_no_less_noisy(mode, least):
    """Its talker is louder in the others. Live, that takes the start of a first turn to show."""
    turns, wholes = [Turn(n % 3, 1 + 3 * n, 3.2, 0) for n in range(6)], []
    for seed in range(400, 406):
        take = draw(("desk", "lapel")[seed % 2], 3, 20, seed, turns=turns, noise_db=42)
        take.images[:, seed % 3] *= 0.1
        outputs = through_element(take.mixture, RATE, *MODES[mode])
        wholes.append(judge(take, outputs).whole)
        take.plan = replace(take.plan, turns=turns[3 * (mode == "live") :])
        assert kept_db(take, outputs) >= -1, seed
    assert np.mean(wholes) >= least


@both_modes
def test_a_weak_microphone_is_put_right(mode):
    """Short words follow at once, while what was known of both talkers is untrue."""
    turns = [Turn(0, 1, 3, 0), Turn(1, 4, 4, 0), Turn(0, 8, 3, 0), Turn(1, 11, 3, 0)]
    turns += [Turn(0, 15.5, 0.6, -6), Turn(0, 17, 3, 0), Turn(1, 20.5, 0.6, -6)]
    turns += [Turn(0, 22, 0.6, -6), Turn(1, 23, 3, 0), Turn(0, 26, 2, 0)]
    for seed in range(8030, 8036):
        take = draw("lapel", 2, 28, seed, turns=turns, noise_db=42)
        take.images[:, 1, : 15 * RATE] *= 0.1
        take.plan = replace(take.plan, turns=take.plan.turns[4:])
        assert kept_db(take, through_element(take.mixture, RATE, *MODES[mode])) >= -1, seed


def test_one_track_was_recorded_at_half_the_rate():
    take = deepcopy(two_people())
    for track in *take.images[:, 0], take.noise[0]:
        track[:] = fft.irfft(fft.rfft(track)[: len(track) // 4], len(track))
    got, plain = (judge(t, through_element(t.mixture, RATE)) for t in (take, two_people()))
    assert got.bleed >= plain.bleed - 6 and got.kept >= -2


def test_a_call_echoes_both_ways():
    take = draw("apart", 2, 40, 3)
    mishaps.call_echo(take, np.random.default_rng(3))
    wanted = own_voices(take) + take.noise
    outputs = through_element(take.mixture, RATE, *MODES["recording"])
    assert min(map(ratio_db, take.mixture - wanted, outputs - wanted)) >= 8


def test_drums_on_spot_microphones():
    drums = [partial(instruments.drum, rate=RATE, rng=np.random.default_rng(k)) for k in range(3)]
    turns = [Turn(k, 0, 20, 0) for k in range(3)]
    take = draw("desk", 0, 20, turns=turns, others=drums, restless=0)
    got = judge(take, through_element(take.mixture, RATE))
    assert got.whole >= 5 and got.worst >= -0.5 and got.kept >= -1


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 7, 9])
def test_microphones_anywhere(seed):
    """Each talker comes closer to one microphone's sound of them than any microphone was."""
    turns = [Turn(n % 2, 3 * n, 3.3, 0) for n in range(10)]
    take = draw("scattered", 2, 31, seed, turns=turns, mics=3, restless=0, noise_db=45)
    before = nearness_db(take, take.mixture, 15)
    for settings, least in ((), 8), (("sources=2",), 12), (MODES["recording"], 14):
        outputs = through_element(take.mixture, RATE, *settings)
        assert (nearness_db(take, outputs, 15) - before).mean() >= least, settings
