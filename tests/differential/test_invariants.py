"""A sample of the changes to a request that must change no figure."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.differential.invariants import NAMES, cases, check_invariants


@settings(max_examples=30)
@given(cases(), st.sampled_from(NAMES))
def test_figures_depend_only_on_the_question(case, names):
    check_invariants(case, names)
