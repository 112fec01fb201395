"""Guards that mend or refuse a request, and signs that an interval may not hold.

None fits the model; every threshold is a heuristic.
"""

# Every code that a diagnostic may have, under the headings of the manual's page.
CODES = {
    "Little data": (
        "few_rows",
        "few_groups",
        "few_events",
        "heavy_tail",
        "zero_variance",
        "clipped_probabilities",
    ),
    "Rows that may be related": ("related_rows", "row_order", "shuffled_periods", "long_memory"),
    "The model and the splits": (
        "leakage",
        "frozen_model",
        "fewer_folds",
        "not_stratified",
        "unseen_class",
        "class_shares",
    ),
    "A fixed factor": ("many_features", "similar_models", "unstable_fits"),
    "What is left out": (
        "undefined_metric",
        "undefined_risk",
        "skipped_folds",
        "absent_class",
        "one_group",
    ),
    "Comparisons, searches and studies": (
        "shared_rows",
        "identical_runs",
        "failed_candidates",
        "other_measure",
        "uneven_folds",
        "scores_changed",
        "failed_draws",
        "small_table",
    ),
}
