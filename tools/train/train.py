# SPDX-License-Identifier: LGPL-2.1-or-later
"""Rebuilds the post-filter's weights, and what the tests expect the network to answer."""

import argparse
import os
import resource
import tempfile
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import torch

import examples
import fit
from network import Network, at_rest, weights

ROOT = Path(__file__).resolve().parents[2]
REFERENCE_STEPS = 32  # as in tests/lib/postfilter.c


def reference(network: Network, features: np.ndarray) -> bytes:
    """Features [step][feature][band] as int8, and then each step's BssDecision."""
    coded = features[-REFERENCE_STEPS:]
    with torch.no_grad():
        logits, speaks, _ = network(
            torch.from_numpy(coded[:, None] / examples.FEATURE_SCALE).float(), at_rest(1)
        )
    decisions = torch.sigmoid(torch.cat([logits[:, 0].transpose(1, 2).flatten(1), speaks], 1))
    return coded.swapaxes(1, 2).tobytes() + decisions.numpy().astype("<f4").tobytes()


def store(network: Network, tracks: list[fit.Track]) -> None:
    (ROOT / "lib/postfilter/weights.f16").write_bytes(weights(network).tobytes())
    (ROOT / "tests/data/network.reference").write_bytes(
        reference(network.half().float(), tracks[0].features)
    )


def learn(worker: int, folder: Path, rounds: int) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"  # the workers listen to this machine only
    torch.distributed.init_process_group(
        "gloo", (folder / "workers").as_uri(), world_size=fit.WORKERS, rank=worker
    )
    torch.manual_seed(0)
    network, tracks = Network(), fit.load(folder)
    fit.fit(network, tracks, rounds, worker)
    torch.distributed.destroy_process_group()
    if worker == 0:
        store(network, tracks)


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev train", description=__doc__)
    parser.add_argument("--productions", type=int, default=2240, help="how many to draw")
    parser.add_argument("--rounds", type=int, default=42000, help="how many steps to learn in")
    args = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # each mapped example holds some
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        print(f"Drawing {args.productions} productions", flush=True)
        with Pool() as pool:
            jobs = [(seed, Path(folder)) for seed in range(args.productions)]
            pool.starmap(examples.make, jobs, 1)
        print(f"Fitting, in {args.rounds} rounds", flush=True)
        torch.multiprocessing.spawn(learn, (Path(folder), args.rounds), fit.WORKERS)


if __name__ == "__main__":
    main()
