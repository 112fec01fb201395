"""A user's own strategies. Stored pickles name them, so they stay in this module."""

from dataclasses import replace

import numpy as np

from sklearn_cvrisk.intervals import IntervalMethod
from sklearn_cvrisk.losses import Loss
from sklearn_cvrisk.widenings import Splits, Widening


def shortfall(y_true, y_pred, price=1.0):
    return price * np.maximum(y_true - y_pred, 0)


def missed_probability(y_true, y_pred):
    return 1 - y_pred[np.arange(len(y_true)), y_true]


def weak_penalty(params):
    return -params["alpha"]


class RelativeError(Loss):
    bounds = (0, np.inf)

    def __init__(self, power=1.0):
        self.power = power

    def evaluate(self, held_out):
        errors = np.abs(held_out.y_true - held_out.y_pred) ** self.power
        total = held_out.weights @ held_out.y_true
        ratio = held_out.weights @ errors / total
        return ratio + (errors - ratio * held_out.y_true) / total


class Chebyshev(IntervalMethod):
    def __init__(self, scale=1.0):
        self.scale = scale

    def ends(self, sample, confidence_level):
        arm = self.scale * sample.standard_error / np.sqrt(1 - confidence_level)
        return sample.mean - arm, sample.mean + arm


class WorstHalf(Widening):
    def __init__(self, n_repeats=5):
        self.n_repeats = n_repeats

    def plan(self, design):
        blocks = np.array([design.random_folds(2) for _ in range(self.n_repeats)])
        yield Splits(role="halves", blocks=blocks, held_out=np.array([[0], [1]]))

    def widen(self, interval, evidence):
        worst = evidence.losses["halves"].means.max()
        return replace(interval, high=interval.high + abs(worst - evidence.risk))


def typical_miss(y_true, y_pred):
    return np.median(np.abs(y_true - y_pred))
