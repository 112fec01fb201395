"""Guards that mend or refuse a request, and signs that an interval may not hold.

None costs a fit; every threshold is a heuristic.
"""
