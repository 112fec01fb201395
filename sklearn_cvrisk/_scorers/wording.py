"""Words for scikit-learn's metrics that have no built-in loss."""

from .._core.measure import Measure
from .parts import Parts

_GROUPINGS = "How well two groupings of the cases agree; 1 is perfect."
_SKILL = "The share of a constant prediction's {} that the model removes."
_LOG_MISS = "misses on a logarithmic scale, where ratios count and not differences."
_SHARES = ("precision_score", "recall_score", "top_k_accuracy_score", "hamming_loss")

# By the function's name: its words, where they aren't that name less "score", and its meaning.
_WORDS = {
    "cohen_kappa_score": (
        "kappa statistic",
        "How well the answers agree with the truth: 0 is chance, and 1 perfect.",
    ),
    "precision_score": ("", "Of the answers that name a class, the share that are right."),
    "recall_score": ("", "Of the cases of a class, the share that the model finds."),
    "f1_score": ("F1", "A balance of precision and recall, from 0 to 1."),
    "fbeta_score": ("F-beta", "A weighted balance of precision and recall, from 0 to 1."),
    "jaccard_score": (
        "Jaccard index",
        "Of the cases that are in a class or are said to be, the share that are both.",
    ),
    "hamming_loss": ("Hamming loss", "The share of all labels that are wrong."),
    "roc_auc_score": (
        "ROC AUC",
        "How often a class's cases are ranked above another's; 0.5 is chance.",
    ),
    "average_precision_score": ("", "The precision over all thresholds, from 0 to 1."),
    "top_k_accuracy_score": (
        "top-k accuracy",
        "The share of cases whose true class is among the model's first few choices.",
    ),
    "explained_variance_score": (
        "",
        "The share of the target's variance that the model accounts for, apart from any bias.",
    ),
    "median_absolute_error": (
        "",
        "The size that half of the misses stay under.",
    ),
    "max_error": ("largest error", "The worst miss, in the target's units."),
    "mean_squared_log_error": ("", f"The mean of the squared {_LOG_MISS}"),
    "root_mean_squared_log_error": ("", f"The size of the {_LOG_MISS}"),
    "mean_gamma_deviance": ("", "How far off the predictions are, as ratios; 0 is perfect."),
    "d2_absolute_error_score": ("D² of the absolute error", _SKILL.format("absolute error")),
    "d2_brier_score": ("D² of the Brier score", _SKILL.format("Brier score")),
    "d2_log_loss_score": ("D² of the log loss", _SKILL.format("log loss")),
    "rand_score": ("Rand index", _GROUPINGS),
    "adjusted_rand_score": ("adjusted Rand index", _GROUPINGS),
    "adjusted_mutual_info_score": ("adjusted mutual information", _GROUPINGS),
    "normalized_mutual_info_score": ("normalized mutual information", _GROUPINGS),
    "mutual_info_score": ("mutual information", "How much the answers tell of the truth, in nats."),
    "fowlkes_mallows_score": ("Fowlkes–Mallows index", _GROUPINGS),
    "v_measure_score": ("V-measure", _GROUPINGS),
    "homogeneity_score": ("", "How far each predicted group holds only one class; 1 is perfect."),
    "completeness_score": ("", "How far each class is kept in one predicted group; 1 is perfect."),
}
_KINDS = {
    "macro": "macro",
    "micro": "micro",
    "weighted": "weighted",
    "samples": "per-row",
    "ovo": "one-vs-one",
    "ovr": "one-vs-rest",
}
_SETTINGS = ("beta", "k", "weights")


def wording_of(parts: Parts, key: str, *, is_upside_down: bool = False) -> Measure:
    """Return how to speak of a scorer's function. A user's own goes by its key."""
    words, meaning = key.replace("_", " ") if parts.is_stock else key, ""
    is_known = parts.is_stock and parts.name in _WORDS
    if is_known:
        words, meaning = _WORDS[parts.name]
        words = words or parts.name.removesuffix("_score").replace("_", " ")
        given = parts.keywords
        kinds = [_KINDS.get(str(given.get(name))) for name in ("average", "multi_class")]
        settings = [f"with {name} = {given[name]}" for name in _SETTINGS if given.get(name)]
        words = " ".join(filter(None, [*kinds, words, *settings]))
    if parts.is_partial_auc:
        words = f"partial ROC AUC up to a false positive rate of {parts.keywords['max_fpr']:g}"
        meaning = "The area under that part of the ROC curve, scaled so that 0.5 is chance."
    higher_is_better = (parts.sign > 0) != is_upside_down
    return Measure(
        key,
        words,
        meaning,
        higher_is_better=higher_is_better,
        is_percentage=is_known and parts.name in _SHARES,
        sign=-1.0 if higher_is_better else 1.0,
    )
