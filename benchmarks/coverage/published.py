"""The three published methods, on the same samples as the standard scenarios."""

from functools import partial

from .jobs import Job
from .scenarios import STANDARD


def draw(scenario, n_draws, seed):
    widenings = ["corrected_t", "conservative_z", *([] if scenario.is_slow else ["nested_cv"])]
    return scenario.study(widenings, n_draws, seed).draws


JOBS = [Job("published", name, partial(draw, s), s.n_draws) for name, s in STANDARD.items()]
