# SPDX-License-Identifier: LGPL-2.1-or-later
"""Audio files, made and read by other programs than the one under test."""

import json
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import scenes
from product import COMMAND

RATE = 16000


@cache
def take(talkers=2, seconds=8):
    return scenes.render(scenes.Scene("table", talkers, talkers, seconds, together=True))


def write(name, samples, rate=RATE):
    wavfile.write(name, rate, np.asarray(samples, "f4").T)


def ffmpeg(*words):
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, words)], check=True)


def describe(name):
    command = [*"ffprobe -v error -of json -show_streams".split(), Path(name).absolute()]
    return json.loads(subprocess.check_output(command))["streams"][0]


def read(name):
    command = ["ffmpeg", "-v", "error", "-i", Path(name).absolute(), "-f", "f64le", "-"]
    return np.frombuffer(subprocess.check_output(command)).reshape(-1, describe(name)["channels"]).T


def run(*words, **options):
    return subprocess.run(
        [COMMAND, *map(str, words)], capture_output=True, text=True, timeout=40, **options
    )


def succeed(*words):
    done = run(*words)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def refuse(cause, *words, **options):
    """One line that names the cause, and every file as it was."""
    before = {p: p.read_bytes() for p in Path().rglob("*") if p.is_file()}
    done = run(*words, **options)
    assert done.returncode > 0
    assert done.stderr.count("\n") == 1 and cause in done.stderr, done.stderr
    assert {p: p.read_bytes() for p in Path().rglob("*") if p.is_file()} == before
