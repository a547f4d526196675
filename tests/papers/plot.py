# SPDX-License-Identifier: LGPL-2.1-or-later
"""Draws the figures of docs/algorithms.md from what the tests of this folder measure."""

import subprocess
from collections import defaultdict

import matplotlib.pyplot as plt
import numpy as np

from product import BUILD, ROOT

Plots = dict[str, dict[str, list[tuple[float, float]]]]


def measure(program: str) -> Plots:
    plots: Plots = defaultdict(lambda: defaultdict(list))
    output = subprocess.check_output([BUILD / "tests" / program, "--tap"], text=True)
    for line in output.splitlines():
        if line.startswith("# plot "):
            plot, series, x, y = line.split()[2:]
            plots[plot][series].append((float(x), float(y)))
    return plots


def draw_cardoso(plots: Plots) -> None:
    _, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
    for axes, name, legend in (left, "equivariance", "condition of A"), (right, "stability", "φ"):
        for order, (series, points) in enumerate(plots[name].items()):
            x, y = np.array(points).T
            axes.plot(x, 10 * np.log10(y), label=series, lw=4 - order if axes is left else 1.5)
        axes.legend(title=legend)
        axes.set(xlabel="frames", ylabel="interference, dB")
    left.set_title("The same course for every mixture")
    right.set_title("Laplacian sources, from the right answer")
    theory, measured = np.array([points[0] for points in plots["interference"].values()]).T
    places = np.arange(len(theory))
    middle.bar(places - 0.2, theory, 0.4, label="theory")
    middle.bar(places + 0.2, measured, 0.4, label="measured")
    middle.set_xticks(places, [name.replace(",", "\n") for name in plots["interference"]])
    middle.set(title="Interference that is left", ylabel="ISI")
    middle.legend()
    plt.savefig(ROOT / "docs/figures/cardoso.png", dpi=80)


def draw_matsuoka(plots: Plots) -> None:
    _, grid = plt.subplots(2, 4, figsize=(12, 4.4), sharex=True, sharey=True, layout="constrained")
    for axes, (name, responses) in zip(grid.T.flat, plots.items(), strict=True):
        for series, points in responses.items():
            axes.plot(*np.array(points).T, ".-", label=f"{series} source")
        axes.set_title("rule {}, sources {}".format(*name.split(",")))
    grid[0, 0].legend()
    grid[1, 0].set(xlabel="tap", ylabel="first row of W(z)A(z)")
    plt.savefig(ROOT / "docs/figures/matsuoka.png", dpi=80)


if __name__ == "__main__":
    draw_cardoso(measure("papers-cardoso"))
    draw_matsuoka(measure("papers-matsuoka"))
