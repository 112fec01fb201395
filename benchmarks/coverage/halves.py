"""The halves widening beside the fixed factor. Both are cheap, so large samples can be drawn."""

from .scenarios import LARGE, REAL, STANDARD, UNSTABLE
from .studies import jobs

BOTH = [1.5, "halves"]
JOBS = [
    *jobs("halves_large", LARGE, BOTH),
    *jobs("halves_small", STANDARD | UNSTABLE, BOTH),
    *jobs("halves_real", REAL, BOTH),
]
