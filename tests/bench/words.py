# SPDX-License-Identifier: LGPL-2.1-or-later
"""Word errors of pocketsphinx on a LibriVox reading, with a second talker across the table."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import scenes
from measure import RECORDING, element, heading, row

READING = Path("/usr/share/pocketsphinx/test/data/librivox")
RATE = 16000
LEAD_IN = 15  # seconds of other speech, in which the live path learns the room


def edits(said: list[str], heard: list[str]) -> int:
    costs = list(range(len(heard) + 1))
    for n, word in enumerate(said, 1):
        last, costs = costs, [n]
        for k, guess in enumerate(heard):
            costs.append(min(last[k] + (word != guess), last[k + 1] + 1, costs[k] + 1))
    return costs[-1]


def recognise(sentences: list[np.ndarray]) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for n, samples in enumerate(sentences):
            (samples * 16000 / abs(samples).max()).astype("<i2").tofile(f"{folder}/{n}.raw")
        Path(folder, "list").write_text("".join(f"{n}\n" for n in range(len(sentences))))
        model = "/usr/share/pocketsphinx/model/en-us"
        words = "pocketsphinx_batch -adcin yes -cepdir . -cepext .raw -ctl list -hyp heard".split()
        words += ["-hmm", f"{model}/en-us", "-lm", f"{model}/en-us.lm.bin"]
        words += ["-dict", f"{model}/cmudict-en-us.dict"]
        subprocess.run(words, cwd=folder, capture_output=True, check=True)
        lines = Path(folder, "heard").read_text().splitlines()
        return [line.split("(")[0].split() for line in lines]


def main() -> None:
    script = re.findall(r"<s> (.*) </s> \((.*)\)", (READING / "transcription").read_text())
    said = [text.split() for text, _ in script]
    clips = [wavfile.read(READING / f"{name}.wav")[1].astype(float) for _, name in script]
    reading = np.concatenate(clips)
    reader = np.concatenate([scenes.voice(2, LEAD_IN), reading / reading.std()])
    seconds = len(reader) / RATE
    other = np.resize(scenes.voice(0, seconds), len(reader))
    take = scenes.render(scenes.Scene("table", 2, 2, seconds), [reader, other])
    cuts = LEAD_IN * RATE + np.cumsum([0] + [len(clip) for clip in clips[:-1]])
    signals = {
        "Microphone": take.mixture[0],
        "Talker alone": take.images[0, 0],
        "bssdemix, live": element(take.mixture, RATE).outputs[0],
        "bssdemix, recording": element(take.mixture, RATE, *RECORDING).outputs[0],
    }
    heading("Signal", f"Errors in {sum(map(len, said))} words", "Gap closed")
    errors = []
    for name, samples in signals.items():
        errors.append(sum(map(edits, said, recognise(np.split(samples, cuts)[1:]))))
        closed = f"{(errors[0] - errors[-1]) / (errors[0] - errors[1]):.0%}" if errors[2:] else ""
        row(name, errors[-1], closed)
