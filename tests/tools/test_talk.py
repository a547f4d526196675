# SPDX-License-Identifier: LGPL-2.1-or-later
"""What is said of the talk is true, and the labels and the mix are what editors need."""

import base64
import io
import json
import os
import re
import struct
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from files import (
    PLAIN,
    RATE,
    chunk,
    chunks_of,
    lag,
    noise,
    read,
    read_wav,
    refuse,
    succeed,
    take,
    wav_bytes,
    write,
)
from scipy.io import wavfile
from scipy.signal import fftconvolve, lfilter, resample_poly

import scenes
from conversations import draw, ratio_db, span, speaking
from product import COMMAND
from production import Turn

SECONDS = 24
TURNS = [
    Turn(0, 0.5, 4, 0),
    Turn(1, 5.5, 3, 0),
    Turn(0, 9.5, 4, 0),
    Turn(1, 14.5, 3, 0),
    Turn(0, 18.5, 4, 0),
]
LATE = 3 * RATE


@cache
def talk():
    return draw("lapel", 2, SECONDS, turns=TURNS)


def bursts(rate=RATE):
    """Two clean tracks that take turns of 2 s, with a noise floor."""
    turn = np.arange(8 * rate) // (2 * rate)
    return noise(2, 8, rate) * (np.array([turn == 1, turn == 3]) + 1e-3)


def facts(name="facts.json"):
    return json.loads(Path(name).read_bytes())


def audacity(name):
    rows = [line.split("\t") for line in Path(name).read_text().splitlines()]
    return [(float(start), float(end), who) for start, end, who in rows]


def assert_turns(labels, names):
    """The network may take the first word's bleed for a word, while it knows neither voice."""
    labels = [label for label in labels if label[1] > TURNS[0].start + 0.4]
    assert [who for *_, who in labels] == [names[turn.source] for turn in TURNS]
    for (start, end, _), turn in zip(labels, TURNS, strict=True):
        assert abs(start - turn.start) < 0.25
        assert -0.1 < end - turn.start - turn.length < 0.1 + talk().plan.reverberation


def loudness(samples, rate=RATE):
    """LUFS and dBTP, by FFmpeg's meter and an oversampler with a long filter."""
    write("measured.wav", samples, rate)
    words = "ffmpeg -nostdin -i measured.wav -af ebur128=framelog=verbose -f null -".split()
    log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    peak = abs(resample_poly(samples, 8, 1)).max()
    return float(re.findall(r"I: +(\S+) LUFS", log)[-1]), 20 * np.log10(peak)


@pytest.mark.parametrize("suppression", [60, 0])
def test_figures_are_measured(suppression):
    mics = talk().mixture
    write("in.wav", [*mics, mics.sum(0) / 2, mics[0] / 2, 0 * mics[0]])
    results = "-o out.wav --summary facts.json --labels who.txt --labels who.rttm --mix mix.wav"
    summary = succeed("in.wav", *results.split(), f"--suppression={suppression}")
    outputs, active, found = read_wav("out.wav"), speaking(talk()), facts()
    for k, source in enumerate(found["sources"][:2]):
        listening = ~active[k] & active.any(0)
        removed = ratio_db(mics[k, listening], outputs[k, listening])
        assert source["bleed_removed_db"] == pytest.approx(removed, abs=1.5)
        assert source["talk_seconds"] == pytest.approx((12, 6)[k], rel=0.1)
        row = re.search(rf"{source['name']} +0:(\d+) +(\d+) dB", summary)
        assert int(row[1]) == pytest.approx(source["talk_seconds"], abs=0.51)
        assert int(row[2]) == pytest.approx(source["bleed_removed_db"], abs=0.55)
    assert found["talkers"] == 2 and "2 talkers were heard" in summary
    assert [(i["kind"], i["duplicate_of"]) for i in found["inputs"][1:]] == [
        ("microphone", None),
        ("mix", None),
        ("copy", 0),
        ("dead", None),
    ]
    assert [(s["talk_seconds"], s["mix_gain_db"]) for s in found["sources"][2:]] == [(0, None)] * 3
    assert "The mix leaves out in-3." in found["remarks"]
    assert_turns(audacity("who.txt"), ["in-1", "in-2"])
    rows = [line.split() for line in Path("who.rttm").read_text().splitlines()]
    assert {(*row[:3], len(row)) for row in rows} == {("SPEAKER", "in", "1", 10)}
    assert_turns([(float(r[3]), float(r[3]) + float(r[4]), r[7]) for r in rows], ["in-1", "in-2"])


def test_asking_who_speaks_changes_no_sample():
    write("in.wav", take().mixture[:, : 3 * RATE])
    succeed("in.wav", "--suppression=0", "-o", "asked.wav")
    succeed("in.wav", "--suppression=0", "-o", "quiet.wav", "--quiet")
    assert np.array_equal(read_wav("asked.wav"), read_wav("quiet.wav"))


def test_mix_and_clips():
    write("in.wav", talk().mixture * [[1], [0.1]])
    succeed(*"in.wav -o out.wav --mix mix.flac --report page.html --summary facts.json".split())
    (mix,), outputs = read("mix.flac"), read_wav("out.wav")
    lufs, peak = loudness(mix)
    assert lufs == pytest.approx(-19, abs=0.3) and peak < -1
    for k in range(2):
        turns = [span(turn, RATE) for turn in TURNS if turn.source == k]
        assert loudness(np.concatenate([mix[t] for t in turns]))[0] == pytest.approx(-19, abs=0.7)
        gain = 10 ** (facts()["sources"][k]["mix_gain_db"] / 20)
        assert [np.median(mix[t] / outputs[k, t]) for t in turns] == pytest.approx(
            [gain] * len(turns), rel=0.02
        )

    page = Path("page.html").read_text()
    clips = [
        wavfile.read(io.BytesIO(base64.b64decode(text)))[1].astype(float)
        for text in re.findall(r'audio/wav;base64,([^"]+)', page)
    ]
    assert page.count(" s speaking, from") == page.count(" s listening, from") == 2
    for before, after in clips[:2], clips[2:]:
        assert abs(ratio_db(before[: 2 * RATE], after[: 2 * RATE])) < 1
        assert ratio_db(before[-3 * RATE :], after[-3 * RATE :]) > 15


@pytest.mark.parametrize("rate", [8000, 44100])
def test_peaks_that_no_gain_can_hold(rate):
    tracks = bursts(rate)
    tracks[0, 3 * rate : 3 * rate + 6] = [1, -1, 1, 1, -1, 1]  # higher between the samples
    write("in.wav", tracks * 1e-9, rate)
    assert "limited" in succeed(*PLAIN, "in.wav", "--mix", "mix.wav")
    lufs, peak = loudness(read_wav("mix.wav")[0], rate)
    assert lufs == pytest.approx(-19, abs=0.3) and -2.5 < peak < -1


def test_mix_keeps_a_word_that_makes_no_talker_and_silence_stays_silent():
    tracks = bursts()
    tracks[1, 6 * RATE + RATE // 4 :] *= 1e-3
    write("in.wav", tracks)
    succeed(*PLAIN, "in.wav", "--mix", "mix.wav", "--summary", "facts.json")
    mix = read_wav("mix.wav")[0]
    assert facts()["talkers"] == 1
    assert np.std(mix[6 * RATE :][:3000]) == pytest.approx(np.std(mix[3 * RATE :][:3000]), rel=0.1)
    write("dual.wav", tracks[[0, 0]])
    succeed("dual.wav", "--solo=1", "--mix", "solo.wav")
    assert loudness(read_wav("solo.wav")[0])[0] == pytest.approx(-19, abs=0.3)
    write("none.wav", tracks * 0)
    assert "is silent" in succeed("none.wav", "--mix", "still.wav", "--labels", "none.txt")
    assert not read_wav("still.wav").any() and audacity("none.txt") == []


def steady_noises(seed, seconds=6):
    """Pairs of tracks that hold no word."""
    rng = np.random.default_rng(seed)
    time = np.arange(seconds * RATE) / RATE
    hiss = [[1, 0.4], [0.4, 1]] @ rng.normal(size=(2, len(time)))
    rumble = lfilter([0.15], [1, -0.99], hiss)
    fan = rumble * (1 + 0.25 * np.sin(19 * time)) + np.sin(1200 * time)
    return {
        "rumble": rumble + 20,
        "hum": hiss / 20 + sum(np.sin(2 * np.pi * 60 * k * time + k) / k for k in (1, 2, 3, 5)),
        "fades": rumble * np.minimum(np.minimum(time, seconds - time), 1),
        "fan comes on": hiss / 10 + fan * np.clip(time - 2, 0, 1),
        "late start": hiss * (time > 1),
    }


@pytest.mark.parametrize("kind", steady_noises(0))
def test_steady_noise_is_no_talk_and_is_not_raised(kind):
    write("in.wav", steady_noises(0)[kind] * 1e-3)
    summary = succeed(*"in.wav --labels who.txt --mix mix.wav --summary facts.json".split())
    assert audacity("who.txt") == [] and facts()["talkers"] == 0
    assert all(source["mix_gain_db"] in (0, None) for source in facts()["sources"])
    assert "The mix is not raised" in summary


@pytest.mark.parametrize(("layout", "seed"), [("lapel", 0), ("desk", 1), ("lapel", 4), ("desk", 7)])
def test_pauses_and_a_fade_in_are_no_talk(layout, seed):
    mics = draw(layout, 2, 14, seed, turns=[Turn(0, 3, 2, 0), Turn(1, 5.5, 2, 0)]).mixture
    write("in.wav", mics * np.minimum(np.arange(14 * RATE) / (2 * RATE), 1))
    succeed("in.wav", "--labels", "who.txt")
    times = np.array([label[:2] for label in audacity("who.txt")])
    assert times == pytest.approx(np.array([[3, 5.1], [5.5, 7.6]]), abs=0.35)


def test_talk_from_the_first_sample_is_labelled():
    write("in.wav", talk().mixture[:, RATE : 9 * RATE])
    succeed("in.wav", "--labels", "who.txt")
    assert next(start for start, _, who in audacity("who.txt") if who == "in-1") < 0.1


def test_a_faint_guest_who_says_little():
    guest = draw("lapel", 2, 20)
    mics = guest.mixture * [[0.03], [1]]
    write("in.wav", mics)
    succeed(*"in.wav -o out.wav --summary facts.json".split())
    listening = ~speaking(guest)[0] & speaking(guest)[1]
    removed = ratio_db(mics[0, listening], read_wav("out.wav")[0, listening])
    assert facts()["sources"][0]["bleed_removed_db"] == pytest.approx(removed, abs=4)


def test_one_talker_has_no_bleed_to_lose():
    write("in.wav", (talk().images[0] + talk().noise)[:, 7 * RATE : 15 * RATE])
    succeed("in.wav", "--summary", "facts.json")
    assert facts()["talkers"] == 1 and facts()["sources"][0]["bleed_removed_db"] is None


def test_a_spare_source_at_an_array_has_no_turns():
    write("in.wav", draw("array", 2, 16, 8, mics=4, restless=2).mixture)
    assert "2 talkers were heard" in succeed("in.wav", "--labels", "who.txt")
    assert len({who for *_, who in audacity("who.txt")}) == 2


def test_mix_levels_a_short_answer_or_says_why_not():
    turns = [Turn(0, 0.5, 4, 0), Turn(1, 5.2, 0.5, 0), Turn(0, 6.5, 3, 0)]
    mics = draw("lapel", 2, 10, 2, turns=turns).mixture * [[1], [0.1]]
    write("in.wav", mics)
    summary = succeed("in.wav", "--mix", "mix.wav")
    answer = np.tile(read_wav("mix.wav")[0, span(turns[1], RATE)], 3)
    assert loudness(answer)[0] == pytest.approx(-19, abs=2) and "in the mix" not in summary

    tracks = bursts() + [[0], [0.08]] * np.sin(np.arange(8 * RATE) / 200)  # a rumble
    write("noisy.wav", [*tracks, noise(1, 8)[0] * 1e-3])
    summary = succeed(*PLAIN, "noisy.wav", "--mix", "noisy-mix.wav")
    assert re.search(r"noisy-2 stays \d+ dB fainter in the mix", summary), summary
    assert "noisy-3 is in the mix, but not levelled" in summary


def test_a_passed_channel_is_no_talker_but_stays_in_the_mix():
    mics = talk().mixture[:, : 9 * RATE]
    write("in.wav", [*mics, talk().mixture[0, -9 * RATE :]])
    succeed(*"in.wav --pass-channels=2 --labels who.txt --mix mix.wav --summary facts.json".split())
    assert facts()["talkers"] == 2 and "in-3" not in Path("who.txt").read_text()
    passed = facts()["sources"][2]
    assert passed["talk_seconds"] is None and passed["mix_gain_db"] is not None


def test_levels_tell_who_speaks_whatever_the_gains():
    write("in.wav", talk().mixture * [[1], [0.03]])
    succeed(*PLAIN, "in.wav", "--summary", "facts.json", "--labels", "who.txt")
    assert [s["talk_seconds"] for s in facts()["sources"]] == pytest.approx([12, 6], rel=0.1)


@pytest.fixture
def recorders():
    """ben's starts after anna's first words, and runs fast."""
    write("anna.wav", talk().mixture[0])
    write("ben.wav", resample_poly(talk().mixture[1], 5001, 5000)[LATE:])


def test_labels_and_mix_start_with_the_earliest_recorder(recorders):
    results = "--labels who.txt --mix mix.wav --summary facts.json".split()
    assert "start with the earliest track" in succeed("ben.wav", "anna.wav", *results)
    assert_turns(audacity("who.txt"), ["anna", "ben"])
    anna = facts()["inputs"][1]
    assert [anna["offset_seconds"], facts()["start_seconds"]] == pytest.approx([-3, -3], abs=0.005)
    assert anna["drift_ppm"] == pytest.approx(-200, abs=10)
    mix, on_bens_clock = read_wav("mix.wav")[0], resample_poly(talk().mixture, 5001, 5000, axis=1)
    for turn in TURNS:
        during = span(turn, RATE)
        assert abs(lag(mix[during], on_bens_clock[turn.source, during])) <= 2 * RATE // 1000

    succeed("ben.wav", "anna.wav", *results, "--align", "--force", "--adapt=false")
    assert facts()["start_seconds"] == 0
    assert len(read_wav("mix.wav")[0]) == pytest.approx(len(mix) - LATE, abs=RATE // 100)


def test_dropped_words_are_nobody_elses():
    mics = talk().mixture
    write("anna.wav", mics[1])
    write("ben.wav", np.delete(mics[0], np.s_[11 * RATE : 12 * RATE]))
    assert "slips by" in succeed("anna.wav", "ben.wav", "--labels", "who.txt")
    times = [label[:2] for label in audacity("who.txt") if label[2] == "anna" and label[0] > 1]
    assert np.array(times) == pytest.approx(np.array([[5.5, 8.6], [14.5, 17.6]]), abs=0.35)


def test_fewer_sources_lose_no_words():
    table = scenes.render(scenes.Scene("table", 2, 3, SECONDS))
    bext = chunk(b"bext", bytes(338) + struct.pack("<QH", 99 * RATE, 1) + bytes(254))
    Path("late.wav").write_bytes(wav_bytes(table.mixture[1:2, LATE:], before=bext))
    write("early.wav", table.mixture[[0, 2]])
    summary = succeed("late.wav", "early.wav", "--sources=2", "-o", "out.wav")
    assert re.search(r"early-1 starts (3.00|2.99)\d s before late", summary), summary
    assert "left out" not in summary and "muted" not in summary
    outputs, first_words = read_wav("out.wav"), table.images[0, 0, : 2 * RATE]
    assert outputs.shape[1] == pytest.approx(SECONDS * RATE, abs=RATE // 100)
    (stamp,) = struct.unpack_from("<Q", chunks_of("out.wav")[b"bext"], 338)
    assert stamp == pytest.approx(99 * RATE - LATE, abs=RATE // 100)
    kept = abs(fftconvolve(outputs[:, :LATE], [first_words[::-1]])).max()
    assert kept > 0.8 * first_words @ first_words


def test_names_stay_text():
    names = ['a "b"\t\n<c>\\\udcff', "d e", "d_e"]
    for name, track in zip(names, [*bursts(), np.roll(bursts()[0], -RATE)], strict=True):
        write(f"{name}.wav", track)
    results = "--labels who.txt --labels who.rttm --summary - --quiet".split()
    found = json.loads(succeed(*PLAIN, *(f"{name}.wav" for name in names), *results))
    assert [s["name"] for s in found["sources"]] == ['a "b"\t\n<c>\\\ufffd', "d e", "d_e"]
    assert [who for *_, who in audacity("who.txt")] == ["d_e", 'a "b"__<c>\\\ufffd', "d e"]
    rows = [line.split() for line in Path("who.rttm").read_text().splitlines()]
    assert [row[7] for row in rows] == ["d_e", 'a_"b"__<c>\\\ufffd', "d_e-2"]
    assert {len(row) for row in rows} == {10}


def test_new_results_are_as_safe_as_sound():
    write("in.wav", bursts())
    os.symlink("in.wav", "link.txt")
    for option, name in ("--mix", "a.wav"), ("--labels", "a.txt"), ("--summary", "a.json"):
        Path(name).write_text("precious")
        refuse("--force", "in.wav", option, name)
        refuse("an input", "in.wav", option, "link.txt", "--force")
    refuse(".rttm or .txt", "in.wav", "--mix", "b.wav", "--labels", "b.csv")
    refuse(".wav or .flac", "in.wav", "--mix", "b.mp4")
    refuse("one file", "in.wav", "--labels", "-", "--summary", "-")
    refuse("disk is full", *PLAIN, "in.wav", "--mix", "b.wav", "--summary", "/dev/full", "--force")
    for option, start in ("--mix", b"RIFF"), ("--labels", b"SPEAKER in 1 2.0"):
        done = subprocess.run([COMMAND, *PLAIN, "in.wav", option, "-"], capture_output=True)
        assert done.stdout.startswith(start) and b"talk time" in done.stderr


def test_sensor_data_is_no_talk():
    parts = np.random.default_rng(0).laplace(size=(2, 5000)) * 1e-13
    write("meg.wav", [[1, 0.5], [0.3, 1]] @ parts, 250)
    summary = succeed("meg.wav", "--algorithm=easi", "--summary=facts.json", "--report=page.html")
    assert re.fullmatch(r"source +RMS level\n(meg-\d +1.\d+e-13\n){2}", summary), summary
    assert facts()["talkers"] is None and facts()["sources"][0]["talk_seconds"] is None
    assert facts()["sources"][0]["level_db"] == pytest.approx(-257, abs=1)
    assert not re.search(">talk time|<audio", Path("page.html").read_text())
    refuse("for talk", "meg.wav", "--algorithm=easi", "--labels", "who.txt")


def test_a_mute_that_leaves_hiss_is_counted():
    mics = talk().mixture[:, : 14 * RATE].copy()
    hiss = noise(2, 14)
    hiss *= mics.std() / hiss.std() / 100
    mics[1, 9 * RATE :] = hiss[1, 9 * RATE :]  # through a turn of 4 s
    write("one.wav", mics)
    summary = succeed("one.wav", "--labels", "one.txt")
    assert re.findall(r"For at least 0:0[34], (\S+) is muted", summary) == ["one-2"], summary
    assert summary.count("muted") == 1


def test_names_the_cause():
    clean = np.array([talk().images[k, k] for k in range(2)]) + talk().noise
    write("in.wav", clean[:, : 9 * RATE])
    assert "the tracks are clean already" in succeed("in.wav", "--labels", "a.txt")
    assert "--bypass is on" in succeed("in.wav", "--labels", "b.txt", *PLAIN)
    assert "--adapt is off" in succeed("in.wav", "--labels", "c.txt", "--adapt=false")
