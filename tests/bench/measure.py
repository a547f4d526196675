# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs one separator as a process of its own, and takes its cost."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from product import ENVIRONMENT, launch_words

RECORDING = ("latency=1000", "learn-ahead=90000")


@dataclass(frozen=True)
class Run:
    outputs: np.ndarray
    cpu_seconds: float  # of all threads
    megabytes: float


def run(words: list[str], mixture: np.ndarray) -> tuple[Run, list[str]]:
    """Also gives the lines of standard error."""
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", *words],
        input=mixture.T.astype("<f4").tobytes(),
        capture_output=True,
        env=ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        check=True,
    )
    *lines, usage = done.stderr.decode().splitlines()
    user, system, kilobytes = map(float, usage.split())
    outputs = np.frombuffer(done.stdout, "<f4").reshape(-1, len(mixture)).T
    return Run(outputs, user + system, kilobytes / 1024), lines


def element(mixture: np.ndarray, rate: int, *properties: str) -> Run:
    """The cost is the whole pipeline's, start-up included."""
    return run(launch_words(len(mixture), rate, "bssdemix", *properties), mixture)[0]


def peer(mixture: np.ndarray, rate: int, name: str) -> Run:
    """The CPU time is the separation's alone."""
    program = Path(__file__).with_name("peers.py")
    whole, lines = run([sys.executable, str(program), name, str(len(mixture)), str(rate)], mixture)
    return Run(whole.outputs, float(lines[-1]), whole.megabytes)


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
