"""The files of one release."""

import json
import lzma
import pickle
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
VERSIONS = sorted(path.parent.name for path in FOLDER.glob("*/requirements.txt"))


def write(version, scikit_learn, objects, answers):
    folder = FOLDER / version
    folder.mkdir()  # never over an earlier one
    # Each object is pickled alone, so that it opens without the others.
    pickles = {
        kind: {name: pickle.dumps(each, protocol=5) for name, each in named.items()}
        for kind, named in objects.items()
    }
    (folder / "objects.pickle.xz").write_bytes(lzma.compress(pickle.dumps(pickles, protocol=5)))
    text = json.dumps(answers, allow_nan=False)
    (folder / "answers.json.xz").write_bytes(lzma.compress(text.encode()))
    (folder / "requirements.txt").write_text(f"scikit-learn=={scikit_learn}\n")


def made_with(version):
    """Return the version of scikit-learn that fitted a release's models."""
    return (FOLDER / version / "requirements.txt").read_text().strip().split("==")[1]


@cache
def answers(version):
    return json.loads(lzma.decompress((FOLDER / version / "answers.json.xz").read_bytes()))


@cache
def _pickles(version):
    return pickle.loads(lzma.decompress((FOLDER / version / "objects.pickle.xz").read_bytes()))


def load(version, kind, name):
    return pickle.loads(_pickles(version)[kind][name])


def names(kind):
    """Return the version and name of each of the stored "results" or "models"."""
    return [(version, name) for version in VERSIONS for name in answers(version)[kind]]
