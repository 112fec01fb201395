"""Draw the halves: python docs/examples/halves_figure.py docs/images/halves.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

TRAINS, TESTS = "#b8cfe5", "#d9730d"

rng = np.random.default_rng(1)
folds, halves = np.arange(40) // 4, rng.permutation(40) % 2
panels = {
    "Ten fold models: each row gets a loss e": [folds == fold for fold in range(10)],
    "Two half models: each row gets a second loss h": [halves == half for half in range(2)],
    "The refit, which you ship: no row is left to test it": [np.zeros(40, dtype=bool)],
}

figure, axes = plt.subplots(3, figsize=(6, 4.2), height_ratios=[10, 2, 1], layout="constrained")
for ax, (title, is_tested) in zip(axes, panels.items(), strict=True):
    colors = ListedColormap([TRAINS, TESTS])
    ax.pcolormesh(np.array(is_tested)[::-1], cmap=colors, vmin=0, vmax=1, edgecolors="white")
    ax.set_title(title, loc="left", fontsize=11)
    ax.set_axis_off()
labels = {"The model trains on this row": TRAINS, "It predicts this row": TESTS}
figure.legend(
    handles=[Patch(color=color, label=label) for label, color in labels.items()],
    loc="outside lower center",
    ncols=2,
    frameon=False,
)
figure.savefig(sys.argv[1], dpi=120)
