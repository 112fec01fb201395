"""Compiled trees and forests, without which the outside benchmark's large cells take far longer.

Splits are exact, and tests/test_coverage_benchmark.py holds them to scikit-learn's. The time is
saved by sorting each feature once a fit, where scikit-learn sorts it in every node. Features must
have no ties, and the target is a number or one of two classes, for which Gini's impurity is twice
the squared error.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

compiled = njit(cache=True, error_model="numpy")

# Indexes are unsigned, so that numba does not check each for being negative.
ROW = np.uint32
RANK = np.uint16  # small, to stay in the processor's cache
ONE = np.uint64(1)
# A tree is an array of these. A leaf has `left` = 0, and the right child follows the left.
NODE = np.dtype([("feature", ROW), ("left", ROW), ("threshold", float), ("mean", float)])


class Rules(NamedTuple):
    """How a tree grows. Sizes count a row as often as it was drawn."""

    n_features_tried: int
    min_to_split: int
    min_in_leaf: int = 1
    # What a split must save in the sum of squared errors, on average over its branch.
    cost_of_split: float = 0.0


def pruned_tree(table, complexity=0.01):
    """As rpart by default: a split must pay for itself with a share of the root's impurity."""
    cost = complexity * table.y.var() * len(table.y)
    rules = Rules(table.X.shape[1], min_to_split=20, min_in_leaf=7, cost_of_split=cost)
    return mean_of_trees(table, [np.ones(len(table.y))], rules, np.random.default_rng(0))


def forest(table, rng, n_trees=50):
    """As ranger, with its default features and node sizes, for probabilities or for numbers."""
    n_rows, n_features = table.X.shape
    rules = Rules(math.isqrt(n_features), min_to_split=11 if table.has_classes else 6)
    samples = rng.integers(n_rows, size=(n_trees, n_rows))
    counts = [np.bincount(sample, minlength=n_rows).astype(float) for sample in samples]
    return mean_of_trees(table, counts, rules, rng)


def mean_of_trees(table, counts, rules, rng):
    """Grow a tree for each array of counts, which says how often it draws each row."""
    columns, y = np.ascontiguousarray(table.X.T), table.y.astype(float)
    assert len(y) <= np.iinfo(RANK).max
    ranks = np.empty(columns.shape, RANK)
    np.put_along_axis(ranks, np.argsort(columns, axis=1), np.arange(len(y)), axis=1)
    trees = [grow(columns, ranks, y, each, rules, rng) for each in counts]

    def predict(new):
        new_columns, totals = np.ascontiguousarray(new.T), np.zeros(len(new))
        for tree in trees:
            add_predictions(tree, new_columns, totals)
        means = totals / len(trees)
        return np.column_stack([1 - means, means]) if table.has_classes else means

    return predict


@compiled
def grow(columns, ranks, y, counts, rules, rng):
    """Return a tree's nodes. Each node owns a stretch of `rows`, and comes after its parent."""
    rows = np.flatnonzero(counts).astype(ROW)
    nodes, gains, n_nodes = np.zeros(2 * len(rows), NODE), np.zeros(2 * len(rows)), 1
    features, errors = np.arange(len(columns)), np.empty_like(y)
    spare, by_rank = np.empty_like(rows), np.empty_like(ranks[0])
    words = np.zeros(len(y) // 64 + 1, np.uint64)
    used_words = np.zeros(len(words) // 64 + 1, np.uint64)

    waiting = [(0, 0, len(rows))]
    while waiting:
        at, start, end = waiting.pop()
        node, own = nodes[at], rows[start:end]
        size, node.mean, impurity = centre(own, y, counts, errors)
        # No branch can save more than its node's impurity.
        if size < rules.min_to_split or impurity <= rules.cost_of_split:
            continue

        for n_tried in range(rules.n_features_tried):
            # One step of a shuffle draws a feature that this node has not tried.
            drawn = n_tried + int(rng.random() * (len(features) - n_tried))
            features[n_tried], features[drawn] = features[drawn], features[n_tried]
            feature = features[n_tried]
            sort_rows(own, ranks[feature], by_rank, words, used_words, spare)
            gain, n_left = best_cut(spare[: len(own)], errors, counts, size, rules.min_in_leaf)
            if gain > gains[at]:
                gains[at], node.feature = gain, feature
                below, above = spare[n_left - 1], spare[n_left]

        if gains[at]:
            node.threshold = (columns[node.feature, below] + columns[node.feature, above]) / 2
            middle = start + divide(own, ranks[node.feature], ranks[node.feature, below], spare)
            waiting.append((n_nodes + 1, middle, end))
            waiting.append((n_nodes, start, middle))
            node.left, n_nodes = n_nodes, n_nodes + 2

    prune(nodes[:n_nodes], gains, rules.cost_of_split)
    return nodes[:n_nodes]


@compiled
def centre(rows, y, counts, errors):
    """Return a node's size, mean and sum of squares, and store its rows' weighted errors."""
    size = total = impurity = 0.0
    for row in rows:
        size += counts[row]
        total += counts[row] * y[row]
    mean = total / size
    for row in rows:
        errors[row] = counts[row] * (y[row] - mean)
        impurity += errors[row] * (y[row] - mean)
    return size, mean, impurity


@compiled
def sort_rows(rows, ranks, by_rank, words, used_words, out):
    """Write rows to `out` in order of rank: set a bit for each rank, then read the bits in turn.

    A bit of `used_words` marks each word that is not empty. Both arrays are left empty again.
    """
    for row in rows:
        word, bit = ROW(ranks[row] // 64), ROW(ranks[row] % 64)
        by_rank[ranks[row]] = row
        words[word] |= ONE << bit
        used_words[ROW(word // 64)] |= ONE << ROW(word % 64)
    n_written = np.uint64(0)
    for block in range(len(used_words)):
        used, used_words[block] = used_words[block], 0
        while used:
            word = ROW(64 * block + trailing_zeros(used))
            bits, words[word] = words[word], 0
            while bits:
                out[n_written] = by_rank[ROW(64 * word + trailing_zeros(bits))]
                n_written += ONE
                bits &= bits - ONE  # clears the lowest bit
            used &= used - ONE


@compiled
def best_cut(rows, errors, counts, size, min_in_leaf):
    """Return the most that a cut of sorted rows saves in squared error, and the rows before it."""
    best, best_n_left, left_size, left_error = 0.0, 0, 0.0, 0.0
    for place in range(len(rows) - 1):
        left_size += counts[rows[place]]
        left_error += errors[rows[place]]
        right_size = size - left_size
        gain = left_error**2 / (left_size * right_size)
        is_better = (gain > best) & (left_size >= min_in_leaf) & (right_size >= min_in_leaf)
        best = gain if is_better else best
        best_n_left = place + 1 if is_better else best_n_left
    return size * best, best_n_left


@compiled
def divide(rows, column, threshold, spare):
    """Put first the rows that are at most the threshold, and return how many they are."""
    n_left = n_right = np.uint64(0)
    for row in rows:
        # Writing to both sides is quicker than a branch that the processor can't foresee.
        rows[n_left] = spare[n_right] = row
        goes_left = np.uint64(column[row] <= threshold)
        n_left += goes_left
        n_right += ONE - goes_left
    for place in range(n_right):
        rows[n_left + np.uint64(place)] = spare[place]
    return np.int64(n_left)


@compiled
def prune(nodes, gains, cost_of_split):
    """Cut each branch that saves no more than its splits cost (Breiman et al., 1984)."""
    profits = np.zeros(len(nodes))
    for at in range(len(nodes) - 1, -1, -1):
        node = nodes[at]
        if node.left > 0:
            of_children = profits[node.left] + profits[node.left + 1]
            profits[at] = max(0.0, gains[at] - cost_of_split + of_children)
            if profits[at] == 0:
                node["left"] = 0


@compiled
def add_predictions(nodes, columns, totals):
    """Add each row's leaf's mean to its total."""
    rows = np.arange(len(totals)).astype(ROW)
    spare, waiting = np.empty_like(rows), [(0, 0, len(rows))]
    while waiting:
        at, start, end = waiting.pop()
        node = nodes[at]
        if not node.left:
            for row in rows[start:end]:
                totals[row] += node.mean
        elif start < end:
            middle = start + divide(rows[start:end], columns[node.feature], node.threshold, spare)
            waiting.append((node.left + 1, middle, end))
            waiting.append((np.int64(node.left), start, middle))
