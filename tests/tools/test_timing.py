# SPDX-License-Identifier: LGPL-2.1-or-later
"""Sound keeps its place in time, whatever is missing before it."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from files import (
    COMMAND,
    RATE,
    ffmpeg,
    lag,
    noise,
    passed_through,
    read,
    read_wav,
    refuse,
    succeed,
    take,
    wav_bytes,
    write,
)
from scipy.signal import resample_poly

import scenes
from conversations import draw
from production import Turn

LATE = 52000
NAMES = ["anna", "ben", "carol"]


@pytest.fixture
def pair():
    samples = noise(2, 5)
    for name, channels in ("a.wav", samples[:1]), ("b.wav", samples[1:]), ("in.wav", samples):
        Path(name).write_bytes(wav_bytes(channels))
    return samples


def lag_at(second, got, wanted):
    span = slice(int(second * RATE), int((second + 0.5) * RATE))
    return lag(got, np.pad(wanted[span], (span.start, 0)))


def test_stream_starts_late(pair):
    ffmpeg(*"-itsoffset 2 -i a.wav -i b.wav -map 0 -map 1 -c copy in.mkv".split())
    got, summary = passed_through("in.mkv")
    assert np.array_equal(got, [np.pad(pair[0], (2 * RATE, 0)), np.pad(pair[1], (0, 2 * RATE))])
    assert "stream 0 starts 2.000 s late" in summary


@pytest.mark.parametrize(
    ("name", "codec", "lost"),
    [
        ("in.mkv", "pcm_s24le", r"between(n\,15\,18)"),
        ("in.mp4", "aac", r"eq(n\,20)+eq(n\,23)"),
        ("in.mkv", "flac", r"eq(n\,20)"),
    ],
)
def test_hole_in_one_stream(pair, name, codec, lost):
    how = f"-map 0 -map 1 -c:a {codec} -bsf:a:1 noise=amount=0:drop={lost}"
    ffmpeg("-i", "a.wav", "-i", "b.wav", *how.split(), name)
    got, summary = passed_through(name)
    assert [lag_at(second, got[c], pair[c]) for second in (0, 4) for c in (0, 1)] == [0] * 4
    assert "stream 1 has" in summary and "filled with silence" in summary
    assert "stream 0" not in summary


def test_timestamps_that_jitter_make_no_holes(pair):
    ffmpeg(*"-i in.wav -c copy -bsf:a setts=ts=PTS+(1-cos(N*2))*6 in.mkv".split())
    assert np.array_equal(passed_through("in.mkv")[0], pair)


def test_timestamps_that_leap_are_refused(pair):
    ffmpeg(*r"-i in.wav -c copy -bsf:a setts=ts=PTS+gt(N\,9)*9e7 in.mkv".split())
    refuse("timestamps jump", "in.mkv", "-o", "out.wav")
    assert np.array_equal(passed_through("in.mkv", "--salvage")[0], pair)


@pytest.mark.parametrize("name", ["in.ogg", "in.flac"])
def test_damaged_page(pair, name):
    ffmpeg("-i", "in.wav", "-q:a", 8, name)
    data = bytearray(Path(name).read_bytes())
    middle = len(data) * 35 // 100
    data[middle : middle + 40] = range(40)
    Path(name).write_bytes(data)
    got, summary = passed_through(name)
    assert got.shape == pair.shape and "1 hole" in summary
    assert [lag_at(second, got[0], pair[0]) for second in (0, 2.3, 4)] == [0] * 3


def test_damaged_mp3(pair):
    ffmpeg("-i", "in.wav", "-b:a", "96k", "in.mp3")
    data = bytearray(Path("in.mp3").read_bytes())
    data[20000:24096] = bytes(4096)
    Path("in.mp3").write_bytes(data)
    got, summary = passed_through("in.mp3")
    assert 0 <= got.shape[1] - pair.shape[1] < 576 and "1 hole" in summary  # a last frame's padding
    assert [lag_at(second, got[0], pair[0]) for second in (0, 4)] == [0, 0]


def test_tags_are_not_damage(pair):
    ffmpeg("-i", "in.wav", "one.mp3", "one.flac")
    Path("in.mp3").write_bytes(Path("one.mp3").read_bytes() * 2)
    Path("in.flac").write_bytes(Path("one.flac").read_bytes() + b"TAG" + bytes(125))
    for name in "in.mp3", "in.flac":
        got, summary = passed_through(name)
        assert got.shape == read(name).shape and f"{name}:" not in summary


def test_chained_ogg(pair):
    ffmpeg(*"-i in.wav -q:a 8 one.ogg -q:a 8 two.ogg -ar 8000 slow.ogg".split())
    first = Path("one.ogg").read_bytes()
    Path("in.ogg").write_bytes(first + Path("two.ogg").read_bytes())
    got, summary = passed_through("in.ogg")
    assert "in.ogg:" not in summary
    assert np.array_equal(got[:, -RATE:], got[:, 4 * RATE : 5 * RATE])
    assert 0 <= got.shape[1] - 10 * RATE < RATE // 20
    Path("in.ogg").write_bytes(first + Path("slow.ogg").read_bytes())
    refuse("changes part of the way", "in.ogg", "-o", "changed.wav")


@pytest.fixture
def recorders():
    """ben's recorder starts 3.25 s after anna's, and runs 125 ppm fast. Gives their own voices."""
    table = take(2, 24, together=False)
    own = [table.images[0, 0], resample_poly(table.images[1, 1], 8001, 8000)[LATE:]]
    write("anna.wav", table.mixture[0])
    write("ben.wav", resample_poly(table.mixture[1], 8001, 8000)[LATE:])
    return own


def test_separate_recorders_keep_their_own_timing(recorders):
    summary = succeed("anna.wav", "ben.wav", "--split", "parts", "-o", "both.wav")
    found = re.search(r"ben starts (\S+) s after anna, and its clock runs (\S+) ppm fast", summary)
    assert abs(float(found[1]) - LATE / RATE) < 0.002 and abs(float(found[2]) - 125) < 0.5
    assert "muted" not in summary and "in common" not in summary and "give --align" in summary
    for k, name in enumerate(["anna.wav", "ben.wav"]):
        before, after = read_wav(name)[0], read_wav(f"parts/{name}")[0]
        assert len(after) == len(before)
        assert np.array_equal(read_wav("both.wav")[k, : len(after)], after)
        late = np.s_[-18 * RATE : -RATE // 4]  # away from where a track starts or ends
        errors = [np.std((track - recorders[k])[late]) for track in (before, after)]
        assert 20 * np.log10(errors[0] / errors[1]) > 25


def test_align(recorders):
    words = "--align", "--bypass", "--adapt=false", "--force", "-o", "out.wav"
    mixture = take(2, 24, together=False).mixture
    assert "lead-in" not in succeed("anna.wav", "ben.wav", *words, "--split", "parts")
    for track in read_wav("out.wav")[1], read_wav("parts/ben.wav")[0]:
        for span in np.s_[4 * RATE : 6 * RATE], np.s_[21 * RATE : 23 * RATE]:
            assert abs(lag(track[span], mixture[1, span])) <= RATE // 1000
    assert np.array_equal(read_wav("parts/anna.wav")[0, : 24 * RATE], mixture[0])
    summary = succeed("ben.wav", "anna.wav", *words, "--report", "page.html")
    assert re.search(r"anna starts 3.25\d s before ben", summary)
    assert abs(lag(read_wav("out.wav")[1, :RATE], mixture[0, LATE : LATE + RATE])) <= RATE // 1000


def test_align_keeps_what_comes_before_the_first_input(recorders):
    write("out.lead-in.wav", noise())
    summary = succeed("ben.wav", "anna.wav", "--align", "-o", "out.wav", "--split", "parts", "-f")
    assert "give --align" not in summary
    assert re.search(r"3.25\d s before that are in parts/anna.lead-in.wav, out.lead-in-2", summary)
    assert np.array_equal(read_wav("out.lead-in.wav"), noise())
    assert not Path("parts/ben.lead-in.wav").exists()
    early = read_wav("out.lead-in-2.wav")
    assert np.array_equal(early[1:], read_wav("parts/anna.lead-in.wav"))
    assert abs(early.shape[1] - LATE) <= RATE // 500 and not early[0, : -RATE // 20].any()
    joined = np.concatenate([early[1], read_wav("out.wav")[1]])
    own = resample_poly(recorders[0], 8001, 8000)
    for span in np.s_[:LATE], np.s_[LATE : 3 * LATE]:
        assert abs(lag(joined[span], own[span])) <= 2
        assert joined[span].std() > 0.9 * own[span].std()


@pytest.mark.parametrize(
    ("words", "name", "channels"),
    [
        ("ben.wav anna.wav --align -o out.flac", "out.lead-in.flac", 2),
        ("ben.wav anna.wav --align -o -", "ben.lead-in.wav", 2),
        ("ben.wav anna.wav --align --mix mix.flac", "mix.lead-in.wav", 2),
        ("ben.mkv anna.wav --sources=1 -o out.mkv", "out.lead-in.wav", 1),
        ("ben.wav hushed.wav --align -o out.wav", None, 0),
        ("ben.wav anna.wav --align --solo=0 -o out.wav", None, 0),
    ],
)
def test_every_kind_of_output_has_its_lead_in(recorders, words, name, channels):
    if "mkv" in words:
        ffmpeg(
            *"-f lavfi -i testsrc=d=20:s=32x32:r=1 -i ben.wav -c:v mjpeg -c:a copy ben.mkv".split()
        )
    write("hushed.wav", np.pad(read_wav("anna.wav")[0, LATE:], (LATE, 0)))
    with open("piped", "wb") as piped:
        subprocess.run([COMMAND, *words.split(), "--adapt=false", "-q"], stdout=piped, check=True)
    assert [path.name for path in Path().glob("*lead-in*")] == [name] * bool(name)
    if name:
        early = read(name)
        assert len(early) == channels and abs(early.shape[1] - LATE) <= RATE // 500
        assert early[-1].std() > 0.7 * recorders[0][:LATE].std()


def test_align_leaves_a_picture_with_its_sound(recorders):
    words = "--align", "--bypass", "--adapt=false", "-o", "out.mkv"
    picture = "-f lavfi -i testsrc=d=24:s=32x32:r=1 -i anna.wav -c:v mjpeg -c:a copy anna.mkv"
    ffmpeg(*picture.split())
    refuse("make it the first input", "ben.wav", "anna.mkv", *words)
    succeed("anna.mkv", "ben.wav", *words)
    ben = np.frombuffer(ffmpeg(*"-i out.mkv -map 0:a:1 -f f32le -".split()), "<f4")
    span = np.s_[20 * RATE : 23 * RATE]
    assert abs(lag(ben[span], take(2, 24, together=False).mixture[1, span])) <= RATE // 1000


def test_says_what_shares_nothing_and_what_slips():
    mixture = take(2, 24, together=False).mixture
    write("anna.wav", mixture[0])
    write("ben.wav", np.delete(mixture[1], np.s_[12 * RATE : 12 * RATE + 320]))
    write("phone.wav", noise(1, 30)[0] * (np.arange(30 * RATE) // 2000 % 2 + 0.01))
    summary = succeed("anna.wav", "ben.wav", "phone.wav", "--split", "parts")
    assert re.search(r"ben starts with anna.* slips by 20.0 ms at 0:1[123]", summary), summary
    assert "phone has no sound in common" in summary
    assert np.array_equal(read_wav("parts/phone.wav"), read_wav("phone.wav"))


def test_a_short_overlap_is_not_called_none():
    table = take(2, 40)
    anna, ben = (table.mixture[c] - 0.7 * table.images[1 - c, c] for c in (0, 1))
    anna[: 12 * RATE] *= 3  # so that the bleed in the overlap is a small part of the whole
    ben[20 * RATE :] *= 3
    write("anna.wav", anna[: 20 * RATE] / 3)
    write("ben.wav", ben[12 * RATE :] / 3)
    summary = succeed("anna.wav", "ben.wav", "--split", "parts")
    assert re.search(r"ben starts 12.00\d s after anna", summary)
    assert "enough sound in common to be placed" in summary and "no sound" not in summary


def loudness(samples):
    return np.std(samples[: len(samples) // (RATE // 2) * (RATE // 2)].reshape(-1, RATE // 2), 1)


def paused_take(paused, gap):
    table = take(3, 60, together=False)
    for c, name in enumerate(NAMES):
        write(f"{name}.wav", np.delete(table.mixture[c], gap if c == paused else []))
    return table


@pytest.mark.parametrize(
    ("paused", "second", "align"), [(1, 35, []), (0, 22, []), (2, 22, ["--align"])]
)
def test_a_paused_recorder_is_cleaned_on_both_sides(paused, second, align):
    gap = np.s_[second * RATE : (second + 5) * RATE]
    table = paused_take(paused, gap)
    summary = succeed(*(f"{name}.wav" for name in NAMES), "--split", "parts", *align)
    assert f"{NAMES[paused]} was paused for 5.000 s at 0:{second}." in summary, summary
    assert "no sound in common" not in summary and "slips" not in summary
    for c, name in enumerate(NAMES):
        own, heard = table.images[c, c].copy(), table.mixture[c]
        got = read_wav(f"parts/{name}.wav")[0]
        if c == paused:
            own[gap] = 0
            got = got if align else np.insert(got, gap.start, own[gap])
        assert len(got) == len(own)
        for side in np.s_[: gap.start - RATE], np.s_[gap.stop + RATE :]:
            assert (got - own)[side].std() < 0.2 * (heard - own)[side].std()
        speaks = loudness(own) > own.std() / 3
        assert (loudness(got)[speaks] > 0.8 * loudness(own)[speaks]).all()


def test_the_picture_waits_while_the_camera_was_paused():
    table = paused_take(0, np.s_[int(24.5 * RATE) : int(34.5 * RATE)])
    ffmpeg(
        *"-f lavfi -i testsrc=d=50:s=32x32:r=1 -i anna.wav -c:v mjpeg -c:a copy anna.mkv".split()
    )
    words = "anna.mkv ben.wav --align --adapt=false -o out.mkv"
    assert "anna was paused for 10.000 s" in succeed(*words.split())
    shown = ffmpeg(*"-i out.mkv -map 0:v -c copy -f mkvtimestamp_v2 -".split()).split(b"\n")[1:-1]
    assert [int(ms) / 1000 for ms in shown] == [*range(25), *range(35, 60)]
    for c in 0, 1:
        got = np.frombuffer(ffmpeg(*f"-i out.mkv -map 0:a:{c} -f f32le -".split()), "<f4")
        assert [lag_at(second, got, table.mixture[c]) for second in (20, 40)] == [0, 0]
    assert lag_at(30, got, table.mixture[1]) == 0


def test_a_mix_is_silent_for_a_paused_recorder():
    table = paused_take(1, np.s_[25 * RATE : 35 * RATE])
    write("anna.wav", table.mixture[0] / 100)
    succeed(*"ben.wav anna.wav --adapt=false --mix mix.wav".split())
    gap = np.s_[26 * RATE : 34 * RATE]
    assert np.corrcoef(read_wav("mix.wav")[0, gap], table.mixture[0, gap])[0, 1] > 0.9


def test_a_stretch_that_shares_nothing_is_named():
    table = paused_take(None, [])
    write("ben.wav", np.concatenate([table.mixture[1, : 40 * RATE], table.images[1, 1, ::-1]]))
    summary = succeed(*(f"{name}.wav" for name in NAMES), "--adapt=false", "--split", "parts")
    assert re.search("From 0:(39|40|41) to its end, ben has no sound in common", summary), summary
    assert summary.count("no sound in common") == 1 and "paused for" not in summary


def test_fewer_sources_stay_apart_while_an_array_lacks_a_track():
    table = scenes.render(scenes.Scene("array", 2, 3, 80))
    write("left.wav", table.mixture[0, 4 * RATE :])
    write("middle.wav", table.mixture[1, 4 * RATE : 55 * RATE])
    write("right.wav", np.delete(table.mixture[2], np.s_[24 * RATE : 32 * RATE]))
    summary = succeed("left.wav", "middle.wav", "right.wav", "--sources=2", "-o", "out.wav")
    assert "right was paused for 8.000 s at 0:24" in summary, summary
    got = read_wav("out.wav")
    first_words = table.mixture[2, : 4 * RATE]
    assert abs(got.sum(0)[: 4 * RATE] @ first_words) > 0.8 * first_words @ first_words
    talkers = [loudness(talker)[9:] for talker in table.images[:, 0]]
    for own, other in talkers, talkers[::-1]:
        heard = max(
            (loudness(output)[9:] for output in got), key=lambda x: np.corrcoef(x, own)[0, 1]
        )
        speaks = own > own.max() / 4
        assert (heard[speaks] > 0.6 * own[speaks]).all()
        listens = (other > other.max() / 4) & (own < other / 30)
        leak = heard[listens] / other[listens]
        assert len(leak) > 20 and leak.mean() < 0.1 and leak.max() < 0.5


def test_a_talker_who_comes_after_a_far_track_has_ended_is_kept():
    turns = [Turn(0, start, 4, 0) for start in range(0, 40, 5)]
    turns += [Turn(n % 2, 41 + 4 * n, 3.5, 0) for n in range(7)]
    talk = draw("scattered", 2, 70, 424, RATE, turns, mics=3)
    for c, name in enumerate(NAMES):
        write(f"{name}.wav", talk.mixture[c, : None if c else 40 * RATE])
    succeed(*(f"{name}.wav" for name in NAMES), "--sources=2", "-o", "out.wav")
    during = np.s_[45 * RATE : 48 * RATE]
    voice = talk.images[1, :, during]
    assert (read_wav("out.wav")[:, during] @ voice.T / (voice**2).sum(1)).max() > 0.8
