# SPDX-License-Identifier: LGPL-2.1-or-later
"""What meson install gives works away from the checkout."""

import os
import subprocess
from pathlib import Path

import numpy as np
from files import read, take, write

import scenes
from product import BUILD, ROOT


def test_installed_parts():
    root = Path("root").absolute()
    subprocess.run(
        ["meson", "install", "--quiet", "-C", BUILD, "--no-rebuild", "--destdir", root], check=True
    )

    def find(name):
        return next(path for path in root.rglob(name) if path.is_file())

    environment = os.environ | {
        "GST_PLUGIN_PATH": str(find("libgstbssdemix.so").parent),
        "GST_REGISTRY": str(root / "registry"),
        "PKG_CONFIG_PATH": str(find("bssdemix.pc").parent),
        "PKG_CONFIG_SYSROOT_DIR": str(root),
        "LD_LIBRARY_PATH": str(find("libbssdemix.so").parent),
    }

    def run(*words, **options):
        return subprocess.check_output(words, env=environment, timeout=60, **options)

    write("mics.wav", take().mixture)
    job = "filesrc location=mics.wav ! decodebin ! bssdemix ! wavenc ! filesink location=live.wav"
    run("gst-launch-1.0", *job.split())
    run(find("bssdemix"), "mics.wav", "-o", "file.wav")
    flags = run("pkg-config", "--cflags", "--libs", "bssdemix").split()
    run("cc", ROOT / "docs/examples/library.c", *flags, "-o", "library")
    from_library = np.frombuffer(run("./library", input=take().mixture.T.tobytes()), "f4")
    assert np.array_equal(from_library.reshape(-1, 2).T, read("live.wav"))
    assert scenes.gain_db(take(), read("file.wav")) > 8
    assert find("bssdemix.1")
