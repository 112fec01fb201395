"""Run draws in chunks, and keep each finished chunk so that a run can be resumed."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import sklearn
from joblib import Parallel, delayed
from tqdm import tqdm

QUICK_DRAWS = 4


@dataclass(frozen=True)
class Job:
    """`draw(n_draws, seed)` returns columns. Equal seeds give equal samples in every part."""

    part: str
    name: str
    draw: Callable
    n_draws: int
    chunk: int = 50

    @property
    def n_chunks(self):
        return self.n_draws // self.chunk

    def path(self, folder, seed):
        return folder / self.part / f"{re.sub(r'[^A-Za-z0-9]+', '_', self.name)}-{seed}.csv"

    def load(self, folder):
        paths = (self.path(folder, seed) for seed in range(self.n_chunks))
        frames = [pd.read_csv(path) for path in paths if path.exists()]
        return pd.concat(frames, ignore_index=True) if frames else None


def run_chunk(job, folder, seed, n_draws):
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        frame = pd.DataFrame(job.draw(n_draws, seed))
    frame["draw"] = seed * job.chunk + np.asarray(frame["draw"])
    path = job.path(folder, seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path.with_suffix(".partial"), index=False)
    path.with_suffix(".partial").rename(path)


def run(jobs, folder, quick, n_jobs):
    """Run the missing chunks, a round of every job at a time."""
    rounds = 1 if quick else max(job.n_chunks for job in jobs)
    tasks = [
        delayed(run_chunk)(job, folder, seed, QUICK_DRAWS if quick else job.chunk)
        for seed in range(rounds)
        for job in jobs
        if seed < job.n_chunks and not job.path(folder, seed).exists()
    ]
    finished = Parallel(n_jobs=n_jobs, batch_size=1, return_as="generator_unordered")(tasks)
    for _ in tqdm(finished, total=len(tasks), unit="chunk"):
        pass
