# SPDX-License-Identifier: LGPL-2.1-or-later
"""usage: embed.py WEIGHTS.f16 WEIGHTS.c

Turns the parameters of tools/train/network.py into network.h's BssWeights.
"""

import struct
import sys
from itertools import chain, islice
from pathlib import Path

BANDS, FEATURES, GROUPS, NARROW, WIDE, BLOCKS = 24, 32, 6, 32, 48, 2

stored = (value for (value,) in struct.iter_unpack("<e", Path(sys.argv[1]).read_bytes()))


def linear(inputs: int, outputs: int) -> list[list[float]]:
    """Reads a layer, and gives a row for each input and then one for the bias."""
    weights = list(islice(stored, inputs * outputs))
    return [*(weights[i::inputs] for i in range(inputs)), list(islice(stored, outputs))]


def side_by_side(*layers: list[list[float]]) -> list[list[float]]:
    return [list(chain(*parts)) for parts in zip(*layers, strict=True)]


rows = [list(islice(stored, BANDS * NARROW)), *linear(FEATURES, NARROW)]
for _ in range(BLOCKS):
    rows += linear(GROUPS * NARROW, WIDE)
    rows += side_by_side(linear(WIDE, WIDE), linear(WIDE, WIDE))
    rows += linear(2 * WIDE, GROUPS * NARROW)
    gate, value, mix = linear(NARROW, NARROW), linear(NARROW, NARROW), linear(2 * NARROW, NARROW)
    rows += side_by_side(gate, value, mix[:NARROW] + mix[-1:]) + mix[NARROW:-1]
values = list(chain(*rows, stored))
Path(sys.argv[2]).write_text(
    '#include "postfilter/network.h"\n'
    f'_Static_assert(sizeof(BssWeights) == {len(values)} * sizeof(float), "another network");\n'
    "const BssStoredWeights bss_weights = {{\n" + ",\n".join(map(float.hex, values)) + "}};\n"
)
