# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs what was built. Audio goes through pipes, so that no file name enters a pipeline."""

import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BSSDEMIX_BUILD", ROOT / "build")).resolve()
COMMAND = BUILD / "tools" / "bssdemix"
ENVIRONMENT = {**os.environ, "GST_PLUGIN_PATH": str(BUILD / "gst-plugin")}
# A plugin built with a sanitizer needs its runtime in the program that loads it.
if runtime := os.environ.get("BSSDEMIX_SANITIZER"):
    ENVIRONMENT |= {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"}


def launch_words(channels: int, rate: int, *element: str) -> list[str]:
    """A pipeline from raw floats on standard input to the same on standard output."""
    parse = f"rawaudioparse pcm-format=f32le sample-rate={rate} num-channels={channels}"
    return [
        *f"gst-launch-1.0 -q fdsrc blocksize=65536 ! {parse} !".split(),
        *element,
        "!",
        "fdsink",
    ]


def through_element(mixture: np.ndarray, rate: int, *properties: str) -> np.ndarray:
    words = launch_words(len(mixture), rate, "bssdemix", *properties)
    raw = mixture.T.astype("<f4").tobytes()
    done = subprocess.run(words, input=raw, stdout=subprocess.PIPE, env=ENVIRONMENT, check=True)
    return np.frombuffer(done.stdout, "<f4").reshape(mixture.shape[1], -1).T
