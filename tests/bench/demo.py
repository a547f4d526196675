# SPDX-License-Identifier: LGPL-2.1-or-later
"""Two recorded voices at a table in a simulated room, before and after the element."""

import numpy as np
from scipy.io import wavfile

import scenes
from product import BUILD, through_element


def main() -> None:
    take = scenes.render(scenes.Scene("table", talkers=2, mics=2, seconds=40))
    outputs = through_element(take.mixture, take.rate)
    folder = BUILD / "demo"
    folder.mkdir(exist_ok=True)
    print("\nTwo talkers, one in each channel. Listen to one channel at a time.")
    for name, samples in ("before", take.mixture), ("after", outputs):
        wavfile.write(folder / f"{name}.wav", take.rate, np.rint(samples.T * 32767).astype("i2"))
        print(f"  {name + ':':8}{folder / name}.wav")
    print(
        f"Live, with 32 ms of delay, each output is {scenes.gain_db(take, outputs, 0.5):.0f} dB "
        "closer to its talker than the microphone was, in the second half\n"
        f"({scenes.gain_db(take, outputs):.0f} dB over the whole, as it starts knowing nothing)."
    )


if __name__ == "__main__":
    main()
