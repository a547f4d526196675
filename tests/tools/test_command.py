# SPDX-License-Identifier: LGPL-2.1-or-later
import os
import pty
import re
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from files import (
    PLAIN,
    RATE,
    describe,
    ffmpeg,
    noise,
    passed_through,
    read,
    refuse,
    run,
    succeed,
    take,
    write,
)

import scenes
from product import COMMAND, ENVIRONMENT


@pytest.fixture
def mix():
    write("in.wav", take().mixture)
    return take().mixture


def test_separates_from_the_first_second(mix):
    summary = succeed("in.wav", "-o", "out.wav")
    start = scenes.Take(RATE, mix[:, :RATE], take().images[:, :, :RATE])
    assert scenes.gain_db(start, read("out.wav")[:, :RATE]) > 8
    assert re.search(r"in-2 +0:0[5-8] +-\n", summary), summary
    taken = re.search(r"nobody was silent while another spoke.* (-\d+) dB", summary)
    outputs = read("out.wav")
    assert abs(int(taken[1]) - 20 * np.log10(max((mix - outputs).std(1) / outputs.std(1)))) < 0.6
    assert succeed("in.wav", "-o", "one.wav", "--threads=1", "--quiet") == ""
    assert Path("one.wav").read_bytes() == Path("out.wav").read_bytes()


def test_tracks_come_back_as_they_went_in():
    table = take(3, 12)
    for k in range(3):
        write(f"{k}.wav", table.mixture[k])
    ffmpeg("-i", "0.wav", "-ar", 48000, "-c:a", "pcm_s24le", "anna.wav")
    ffmpeg("-i", "1.wav", "-t", 11.5, "-sample_fmt", "s16", "ben.flac")
    ffmpeg("-i", "2.wav", "-ar", 44100, "-c:a", "pcm_s16le", "carol.wav")
    succeed("anna.wav", "ben.flac", "carol.wav", "--split", "clean/", "-o", "all.flac")
    outputs = []
    for name in "anna.wav", "ben.flac", "carol.wav":
        for field in "codec_name", "sample_fmt", "sample_rate", "duration_ts":
            assert describe(f"clean/{name}")[field] == describe(name)[field]
        ffmpeg("-i", f"clean/{name}", "-ar", RATE, "-c:a", "pcm_f32le", "-y", "back.wav")
        outputs.append(read("back.wav")[0, : 11 * RATE])
    most = scenes.Take(RATE, table.mixture[:, : 11 * RATE], table.images[:, :, : 11 * RATE])
    assert scenes.gain_db(most, np.array(outputs)) > 8
    assert read("all.flac").shape == (3, 12 * 48000)


def test_each_sound_track_of_a_video_is_a_microphone(mix):
    write("a.wav", mix[0])
    write("b.wav", mix[1])
    picture = "-f lavfi -i testsrc=d=9:s=32x32:r=5".split()
    tracks = "-map 0 -map 1 -map 2 -c:v mjpeg -c:a pcm_f32le".split()
    ffmpeg(*picture, "-i", "a.wav", "-i", "b.wav", *tracks, "film.mkv")
    succeed(Path("film.mkv").absolute().as_uri(), "-o", "out.wav")
    succeed("in.wav", "-o", "clean.wav")
    assert np.array_equal(read("out.wav"), read("clean.wav"))
    ffmpeg(*picture, "-c:v", "mjpeg", "silent.mkv")
    refuse("no sound", "silent.mkv", "-o", "x.wav")


@pytest.mark.parametrize(
    "name", ["a b", 'it\'s "x"', "x ! fakesink", "é 字 %41#?", "a:b", "<b>&", "concat:x|%d"]
)
def test_odd_names(mix, name):
    Path("in.wav").rename(f"{name}.wav")
    succeed(f"{name}.wav", "--split", name, "--report", f"{name}.html", "--algorithm=easi")
    assert sorted(os.listdir(name)) == [f"{name}-1.wav", f"{name}-2.wav"]
    assert "<b>" not in Path(f"{name}.html").read_text()


def test_inputs_of_one_name(mix):
    for k in range(2):
        Path(str(k)).mkdir()
        write(f"{k}/mic.wav", mix[k])
    succeed("0/mic.wav", "1/mic.wav", "--split", "out", "--bypass=true")
    assert np.array_equal(read("out/mic.wav")[0], mix[0])
    assert np.array_equal(read("out/mic-2.wav")[0], mix[1])


def test_report(mix):
    succeed("in.wav", "--report", "report.html")
    page = Path("report.html").read_text()
    sources = re.findall(r'(?:src|href)="(.{0,14})', page)
    assert sources == ["data:image/png", "data:audio/wav"] * 4
    assert page.count("<svg") == 2


def test_properties_are_options(mix):
    inspected = subprocess.check_output(["gst-inspect-1.0", "bssdemix"], env=ENVIRONMENT, text=True)
    names = set(re.findall(r"^  ([a-z-]+) +: ", inspected, re.M)) - {
        "name",
        "parent",
        "qos",
        "stats",
    }
    listed = set(re.findall(r"--([a-z-]+)=", succeed("--help")))
    assert len(names) > 20 and names - listed == {"post-messages"}
    succeed("--post-messages=true", "--version")
    succeed("in.wav", "--input-channels=1,0", "--solo=0", "--bypass=true", "-o", "solo.wav")
    assert np.array_equal(read("solo.wav"), mix[1:])
    succeed("in.wav", "--sources=1", "--split", "one")
    assert os.listdir("one") == ["source-1.wav"]
    refuse("8..1000", "in.wav", "-o", "x.wav", "--latency=2")
    refuse("iva|easi|mdp", "in.wav", "-o", "x.wav", "--algorithm=best")
    refuse("no more than 2", "in.wav", "-o", "x.wav", "--sources=3")


def test_options_as_people_write_them():
    samples = noise(4)
    write("in.wav", samples)
    assert np.array_equal(passed_through("--input-channels=1-3", "in.wav")[0], samples[1:])
    assert np.array_equal(passed_through("--adapt", "false", "--bypass", "in.wav")[0], samples)
    refuse("from 0 to 3", "in.wav", "-o", "x.wav", "--input-channels=2-4")
    refuse("8..1000", "in.wav", "-o", "x.wav", "--latency=01001")  # which is 513 in octal
    passed_through("in.wav", "--latency=08")


def test_each_file_option_takes_one_name():
    write("in.wav", noise())
    for option in "output split mix summary report save-filters filters-location labels".split():
        refuse(f"--{option} takes the name of a", "in.wav", f"--{option}=")
        refuse('not "--force"', "in.wav", f"--{option}", "--force")
        if option != "labels":
            refuse(f"--{option} is given twice", "in.wav", *[f"--{option}=x.wav"] * 2)
    refuse("-o is given twice", "in.wav", "--output=a.wav", "-o", "b.wav")
    refuse("an input is empty", "in.wav", "", "-o", "x.wav")


def test_saved_filters(mix):
    succeed("in.wav", "-o", "first.wav", "--save-filters", "room")
    succeed("in.wav", "-o", "again.wav", "--filters-location=room", "--adapt=false")
    assert Path("again.wav").read_bytes() == Path("first.wav").read_bytes()
    Path("room").write_bytes(Path("room").read_bytes()[:-9])
    refuse("damaged", "in.wav", "-o", "x.wav", "--filters-location=room")


def test_says_what_is_wrong_with_the_tracks(mix):
    write("in.wav", [mix[0], mix[1].clip(-0.1, 0.1), mix[0] * 0, mix[0] / 2])
    summary = succeed("in.wav", "-o", "out.wav")
    assert "in-2 is clipped" in summary and "in-3 is dead" in summary
    assert "in-4 is a duplicate of in-1" in summary and "in-1 is" not in summary
    write("clean.wav", take().images[[0, 1], [0, 1]])
    assert "Little could be separated" in succeed("clean.wav", "-o", "same.wav")


def test_names_what_is_no_microphone(mix):
    muted = mix[1] * (np.arange(mix.shape[1]) < 5 * RATE)
    channels = np.array([(mix[0] + muted) / 2, mix[0], noise(1, 8)[0], muted], "f4")
    write("in.wav", channels)
    summary = succeed("in.wav", "-o", "out.wav", "--pass-channels=2-2", "--report=page.html")
    assert np.array_equal(read("out.wav")[[0, 2]], channels[[0, 2]])
    for text in summary, Path("page.html").read_text():
        assert "in-1 is a mix of other channels" in text and "in-3 is passed through" in text
        assert "For at least 0:03, in-4 is muted" in text and "in-2 is" not in text
    write("dual.wav", mix[[0, 0]])
    assert "Nothing was separated" in succeed("dual.wav", "-o", "same.wav")
    assert np.array_equal(read("same.wav"), mix[[0, 0]])
    refuse("--pass-channels is", "in.wav", "-o", "x.wav", "--pass-channels=4")


def test_copies_and_mixes_in_a_lossy_file():
    mics = scenes.render(scenes.Scene("table", 2, 2, 12)).mixture
    write("in.wav", [mics[0], mics[0] / -4, mics[1], mics.sum(0) / 2])
    ffmpeg("-i", "in.wav", "-b:a", "256k", "in.m4a")
    summary = succeed("in.m4a", "-o", "out.wav")
    assert "in-2 is a duplicate of in-1" in summary and "in-4 is a mix" in summary
    assert "in-1 is" not in summary and "in-3 is" not in summary


def test_bad_inputs(mix):
    write("mono.wav", mix[0])
    write("nothing.wav", mix[:, :0])
    write("slow.wav", mix, 250)
    Path("empty.wav").touch()
    Path("text.wav").write_text("Dear diary,\n" * 99)
    Path("noise.wav").write_bytes(np.random.default_rng(0).bytes(9999))
    for name, cause in {
        "missing.wav": "No such file",
        "new\nline.wav": "No such file",
        "empty.wav": "empty",
        "nothing.wav": "no audio",
        "text.wav": "not audio",
        "noise.wav": "not audio",
        "mono.wav": "single channel",
        "slow.wav": "8000 to 192000 Hz; for sensor data, --algorithm=easi",
        "/dev/zero": "not audio",
        "rtsp://127.0.0.1/a": "only file, http",
        ".": "folder",
    }.items():
        refuse(cause, name, "--split", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "m4a", "mka", "w64", "wma"])
def test_truncated(mix, suffix):
    ffmpeg("-i", "in.wav", f"whole.{suffix}")
    whole = Path(f"whole.{suffix}").read_bytes()
    Path(f"cut.{suffix}").write_bytes(whole[: len(whole) // 2])
    refuse("truncated", f"cut.{suffix}", "-o", "out.wav")
    if suffix != "m4a":  # whose index was at its end
        succeed(f"cut.{suffix}", "-o", "out.wav", "--salvage")
        assert 0.4 < read("out.wav").shape[1] / mix.shape[1] < 0.6


def test_overwrites_only_by_force_and_never_an_input(mix):
    Path("out.wav").write_text("precious")
    Path("link.wav").symlink_to("in.wav")
    refuse("--force", "in.wav", "-o", "out.wav")
    refuse("an input", "in.wav", "-o", "link.wav", "--force")
    refuse("an input", "in.wav", "--report", "./in.wav", "--force")
    refuse("one file", "in.wav", "-o", "x.wav", "--report", "x.wav")
    refuse(".wav or .flac", "in.wav", "-o", "x.mp3")
    refuse("No such file", "in.wav", "-o", "nowhere/x.wav")
    succeed("in.wav", "-o", "out.wav", "--force")
    assert read("out.wav").shape == mix.shape


def test_full_disk(mix):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

    Path("out.wav").write_text("precious")
    refuse("too large", "in.wav", "-o", "out.wav", "--force", preexec_fn=limit_file_size)
    refuse("too large", "in.wav", "--report", "out.html", preexec_fn=limit_file_size)
    Path("full.wav").symlink_to("/dev/full")
    refuse("disk is full", *PLAIN, "in.wav", "-o", "full.wav", "--force")


@pytest.mark.skipif("LD_PRELOAD" in ENVIRONMENT, reason="a sanitizer maps terabytes")
def test_memory_cap(mix):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1200 << 20, 1200 << 20))

    write("wide.wav", np.tile(mix[:, :9999], (8, 1)), 96000)
    refuse("not enough memory", "wide.wav", "-o", "out.wav", preexec_fn=limit_memory)
    assert run("in.wav", "-o", "out.wav", preexec_fn=limit_memory).returncode == 0


@pytest.mark.skipif("LD_PRELOAD" in ENVIRONMENT, reason="a sanitizer maps terabytes")
def test_no_thread_can_be_made(mix):
    def make_stacks_too_large():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 30, 8 << 30))
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    refuse("cannot separate", "in.wav", "-o", "out.wav", preexec_fn=make_stacks_too_large)


def test_progress_and_ctrl_c(mix):
    write("long.wav", np.tile(mix, 100))
    terminal, line = pty.openpty()
    process = subprocess.Popen([COMMAND, "long.wav", "-o", "out.wav"], stderr=line)
    os.close(line)
    shown, deadline = b"", time.monotonic() + 100
    with suppress(OSError):
        while not re.search(rb"\[#+ *\] +\d+ % +\d+:\d\d left", shown):
            assert time.monotonic() < deadline
            shown += os.read(terminal, 999)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert sorted(os.listdir()) == ["in.wav", "long.wav"]
