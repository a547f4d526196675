# SPDX-License-Identifier: LGPL-2.1-or-later
"""The manual says what the product does, and its examples run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from files import RATE, read, succeed, take, write

import scenes
from product import BUILD, COMMAND, ENVIRONMENT, ROOT, through_element

PIPELINES = [
    block
    for page in ("README.md", "docs/pipelines.md", "docs/algorithms.md")
    for block in re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S)
    if "gst-launch" in block and not re.search("(alsa|pulse|autoaudio)(src|sink)", block)
]


def table_under(heading):
    text = (ROOT / "docs/reference.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return {row[0]: row[1] for row in re.findall(r"^\| `([a-z-]+)` \| (.*?) \|", text, re.M)}


def inspect(name):
    return subprocess.check_output(["gst-inspect-1.0", name], env=ENVIRONMENT, text=True)


@pytest.mark.parametrize("element", ["bssdemix", "bsssplit"])
def test_reference_matches_introspection(element):
    properties, actions = inspect(element).split("Element Properties:")[1].split("Element Actions:")
    found = {}
    for name, text in re.findall(r"^  ([a-z-]+) *: (.*?)(?=^  [a-z]|\Z)", properties, re.M | re.S):
        default = re.search(r'Default: +(?:\d+, ")?([\w.-]+)', text)
        found[name] = default[1] if default else "read-only"
    for inherited in "name", "parent", "qos", "async-handling", "message-forward":
        found.pop(inherited, None)
    documented = {name: text.strip("`") for name, text in table_under("Properties").items()}
    assert documented == found
    assert set(table_under("Action signals")) == set(
        re.findall(r'^  "([a-z-]+)"', actions.split("Presets:")[0], re.M)
    )


def test_reference_matches_the_message():
    line = "audiotestsrc num-buffers=9 ! bssdemix post-messages=true ! fakesink"
    log = subprocess.check_output(
        ["gst-launch-1.0", "-m", *line.split()], env=ENVIRONMENT, text=True
    )
    message = re.search(r"\(element\): bssdemix, (.*)", log)[1]
    assert set(table_under("Messages")) == set(re.findall(r"([a-z-]+)=\(", message))


def test_licence_follows_the_fft():
    expected = {"fftw": "GPL", "gstfft": "LGPL"}[os.environ.get("BSSDEMIX_FFT", "fftw")]
    assert re.search(r"License +(\w+)", inspect("bssdemix"))[1] == expected


def test_man_page_has_the_commands_own_options():
    own = set(re.findall(r"--([a-z-]+)[= ]", succeed("--help"))) - set(table_under("Properties"))
    page = (ROOT / "tools/bssdemix.1").read_text().replace("\\-", "-")
    assert own and own <= set(re.findall(r"--([a-z-]+)", page))


@pytest.mark.parametrize("block", PIPELINES)
def test_pipeline(block):
    mixture = take(2, 3).mixture
    for name in "mics.wav", "takes/one.wav", "takes/two's.wav":
        Path(name).parent.mkdir(exist_ok=True)
        write(name, mixture)
    write("anna.wav", mixture[0])
    write("ben.wav", mixture[1])
    write("array.wav", np.tile(mixture, (3, 1)))
    succeed("mics.wav", "--save-filters", "room.filters")
    given = set(Path().rglob("*.*"))
    environment = ENVIRONMENT | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", block], env=environment, check=True, timeout=60)
    made = set(Path().rglob("*.*")) - given
    assert made or "fakesink" in block
    for path in made:
        assert 0.8 < read(path).shape[1] / mixture.shape[1] <= 1 and abs(read(path)).max() > 0.05


@pytest.mark.parametrize(
    "command",
    [
        [BUILD / "tests/example-library"],
        [BUILD / "tests/example-app"],
        [sys.executable, ROOT / "docs/examples/app.py"],
    ],
)
def test_example(command):
    raw = take().mixture.T.tobytes()
    output = subprocess.check_output(command, input=raw, env=ENVIRONMENT, timeout=60)
    outputs = np.frombuffer(output, "f4").reshape(-1, 2).T
    assert np.array_equal(outputs, through_element(take().mixture, RATE))
    assert scenes.gain_db(take(), outputs, 0.5) > 5
