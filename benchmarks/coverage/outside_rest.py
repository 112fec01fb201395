"""The cells of the outside benchmark that take hours: the forests and the largest samples."""

from .outside import CELLS, is_cheap, jobs_of, outside


def outside_rest(rows):
    return outside(rows)


JOBS = jobs_of(cell for cell in CELLS if not is_cheap(*cell))
TABLES = [outside_rest]
