# SPDX-License-Identifier: LGPL-2.1-or-later
"""Recorded voices in simulated rooms, and how well an output matches them.

The voices are the prompts of Debian's asterisk-core-sounds-*-g722 packages (CC BY-SA 3.0).
Arrays are (channel, frame). Run as a program, it writes the scenes that the C tests read.
"""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import optimize, signal

SOUNDS = Path("/usr/share/asterisk/sounds")
SPEAKERS = ("en_US_f_Allison", "it_IT_m_Carlo", "fr_CA_f_June", "ru_RU_f_IvrvoiceRU")
VOICE_RATE = 16000
ROOM = np.array([5.2, 4.3, 2.7])
CENTRE = np.array([2.5, 2.1, 1.2])
SPEED_OF_SOUND = 343.0


@dataclass(frozen=True)
class Scene:
    layout: str  # table: a microphone 30 cm from each talker | array: a 12 cm pitch | panned
    talkers: int
    mics: int
    seconds: float
    together: bool = False  # or in turns of 2 to 4 s, which overlap by up to 0.7 s
    rate: int = VOICE_RATE
    motion: str = ""  # jump: the first talker moves at half time | sway: all heads drift 6 cm
    reverberation: float = 0.35  # RT60, in seconds
    seed: int = 0


@dataclass(frozen=True)
class Take:
    rate: int
    mixture: np.ndarray
    images: np.ndarray  # (talker, mic, frame): each talker as each microphone hears them alone


@cache
def speech(speaker: str) -> np.ndarray:
    """Five minutes of one speaker's longer prompts, which are whole sentences."""
    prompts = [p for p in sorted((SOUNDS / speaker).glob("*.g722")) if p.stat().st_size > 20000]
    coded = b"".join(p.read_bytes() for p in prompts)[: 300 * VOICE_RATE // 2]
    command = "ffmpeg -v error -f g722 -i - -f f32le -".split()
    raw = subprocess.run(command, input=coded, capture_output=True, check=True).stdout
    samples = np.frombuffer(raw, "<f4")
    return samples / samples.std()


def voice(number: int, seconds: float, rate: int = VOICE_RATE, start: float = 0) -> np.ndarray:
    """Past the fourth, a speaker returns with other words."""
    first = int((start + 71 * (number // len(SPEAKERS))) * VOICE_RATE)
    span = np.arange(first, first + int(seconds * VOICE_RATE) + VOICE_RATE)
    samples = np.take(speech(SPEAKERS[number % len(SPEAKERS)]), span, mode="wrap")
    return signal.resample_poly(samples, rate, VOICE_RATE)[: int(seconds * rate)]


def response(source: np.ndarray, mic: np.ndarray, rate: int, reverberation: float) -> np.ndarray:
    """By the image method (Allen and Berkley 1979), with Sabine's absorption."""
    finer, reach = 4, reverberation * SPEED_OF_SOUND
    surface = 2 * (ROOM * np.roll(ROOM, 1)).sum()
    reflection = np.sqrt(np.exp(-0.161 * ROOM.prod() / surface / reverberation))
    squares, bounces = np.zeros(1), np.zeros(1)
    for size, at, to in zip(ROOM, source, mic, strict=True):
        n = np.arange(-int(reach / size), int(reach / size) + 1)
        place = (n + n % 2) * size + np.where(n % 2, -at, at)
        squares = np.add.outer(squares, (place - to) ** 2).ravel()
        bounces = np.add.outer(bounces, abs(n)).ravel()
    distance = np.sqrt(squares)
    length = int(reverberation * rate) * finer
    arrival = np.rint(distance / SPEED_OF_SOUND * rate * finer).astype(int)
    taps = np.bincount(arrival, reflection**bounces / distance, length)[:length]
    high_pass = signal.butter(2, 80, "highpass", fs=rate, output="sos")
    return signal.sosfilt(high_pass, signal.resample_poly(taps, 1, finer))


def places(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    def ring(angles: np.ndarray, radius: float, height: float) -> np.ndarray:
        return CENTRE + np.column_stack(
            [radius * np.cos(angles), radius * np.sin(angles), np.full(len(angles), height)]
        )

    if scene.layout == "table":
        seats = 0.4 + 2 * np.pi * np.arange(scene.mics) / scene.mics
        radius = min(0.6 + 0.08 * scene.mics, 1.7)
        return ring(seats[: scene.talkers], radius, 0.1), ring(seats, radius - 0.25, -0.05)
    line = np.outer(np.arange(scene.mics) - (scene.mics - 1) / 2, [0.12, 0, 0])
    return ring(np.linspace(2.6, 0.6, scene.talkers), 0.9, 0.2), CENTRE + line


def turns(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    gains = np.full((scene.talkers, int(scene.seconds * scene.rate)), float(scene.together))
    start, talker = 0.0, 0
    while start < scene.seconds:
        end = start + rng.uniform(2, 4)
        gains[talker, int(start * scene.rate) : int(end * scene.rate)] = 1
        start, talker = end - rng.uniform(0, 0.7), (talker + 1) % scene.talkers
    ramp = np.hanning(scene.rate // 50)
    return signal.oaconvolve(gains, ramp[None] / ramp.sum(), "same", axes=1)


def render(scene: Scene, voices: Sequence[np.ndarray] = ()) -> Take:
    """`voices` replace the usual ones, and are then taken as they are, with no turns."""
    rng = np.random.default_rng(scene.seed)
    frames = int(scene.seconds * scene.rate)
    time = np.arange(frames) / scene.rate
    talkers, mics = places(scene)
    if not voices:
        voices = [
            voice(k, scene.seconds, scene.rate, 17 * scene.seed) * gain
            for k, gain in enumerate(turns(scene, rng))
        ]

    def play(sound: np.ndarray, place: np.ndarray) -> np.ndarray:
        taps = np.array([response(place, m, scene.rate, scene.reverberation) for m in mics])
        return signal.oaconvolve(sound[None].astype("f4"), taps.astype("f4"), axes=1)[:, :frames]

    images = np.zeros((scene.talkers, scene.mics, frames), "f4")
    for k, (sound, place) in enumerate(zip(voices, talkers, strict=True)):
        if scene.layout == "panned":
            gains = np.where(np.arange(scene.mics) == k, 1, rng.uniform(-0.7, 0.7, scene.mics))
            images[k] = np.outer(gains, sound)
        elif scene.motion == "sway":
            drift = 4 * np.sin(2 * np.pi * time / rng.uniform(5, 9))
            for step in range(-4, 5):
                nearness = (1 - abs(drift - step)).clip(0)
                images[k] += play(sound * nearness, place + [0, 0.0075 * step, 0])
        elif scene.motion == "jump" and k == 0:
            early = time < scene.seconds / 2
            images[k] = play(sound * early, place) + play(sound * ~early, place + [0.1, 0.25, 0])
        else:
            images[k] = play(sound, place)
    mixture = images.sum(0)
    mixture += rng.standard_normal(mixture.shape, "f4") * mixture.std() * 10 ** (-50 / 20)
    level = np.float32(0.5) / abs(mixture).max()
    return Take(scene.rate, mixture * level, images * level)


def gain_db(take: Take, outputs: np.ndarray, start: float = 0) -> float:
    """How much closer each talker's output is to them, as one microphone hears them alone, than
    the best raw microphone is; the mean in dB, from the share `start` of the scene on.

    No gain, delay or filter is forgiven. Outputs are matched to talkers once.
    """
    first = int(start * outputs.shape[1])
    images = take.images[:, :, first:]

    def ratios(signals: np.ndarray) -> np.ndarray:  # (talker, signal, mic)
        errors = [[((image - s[first:]) ** 2).sum(1) for s in signals] for image in images]
        return 10 * np.log10((images**2).sum(2)[:, None] / np.array(errors))

    before = np.diagonal(ratios(take.mixture), axis1=1, axis2=2).max(1)
    after = ratios(outputs).max(2)
    return float((after[optimize.linear_sum_assignment(after, maximize=True)] - before).mean())


FOR_C_TESTS = {
    "table2": Scene("table", 2, 2, 24),
    "table4": Scene("table", 4, 4, 36),
    "table2-48k": Scene("table", 2, 2, 16, rate=48000, seed=1),
    "together": Scene("table", 2, 2, 32, together=True, seed=2),
    "jump": Scene("table", 2, 2, 32, together=True, motion="jump", seed=2),
    "sway": Scene("table", 2, 2, 24, motion="sway", seed=3),
    "array": Scene("array", 2, 2, 24, together=True, seed=4),
    "spare": Scene("table", 2, 4, 24, seed=5),
    "panned": Scene("panned", 3, 3, 20, together=True, seed=6),
}


def write_for_c_tests(folder: Path) -> None:
    """Rate, microphones, talkers and frames as int32; then the mixture and the images as float."""
    for name, scene in FOR_C_TESTS.items():
        take = render(scene)
        sizes = np.array([take.rate, scene.mics, scene.talkers, take.mixture.shape[1]], "i4")
        parts = (sizes, take.mixture.astype("f4"), take.images.astype("f4"))
        (folder / f"{name}.scene").write_bytes(b"".join(part.tobytes() for part in parts))


if __name__ == "__main__":
    write_for_c_tests(Path(sys.argv[1]))
