"""Translate the stored JSON, of format 1, into what format 2 must say. No figure is dropped."""

# Format 1 held a loss where a score was printed: by loss, the score and what it is taken from.
SCORES = {
    "one_minus_r2": ("r2", 1),
    "one_minus_roc_auc": ("roc_auc", 1),
    "neg_explained_variance": ("explained_variance", 0),
}
# The same, where the recipe asked for the measure under this name.
IF_ASKED = {
    "zero_one": ("accuracy", 1),
    "absolute_error": ("neg_mean_absolute_error", 0),
    "typical_miss": ("own", 0),
    "one_minus_roc_auc": ("ranked", 1),
}
# By record, the key of format 2 for each key of format 1 that moved.
INTERVALS = {"interval": "plain_interval", "widened_interval": "interval"}
KEYS = {
    "Estimate": INTERVALS,
    "Comparison": INTERVALS | {"difference": "value"},
    "RiskResult": {"widened_interval": "widened_risk_interval"},
    "candidates": {
        "low": "plain_low",
        "high": "plain_high",
        "widened_low": "low",
        "widened_high": "high",
    },
}
TIMINGS = ("fit_time", "score_time")


def units_of(then, asked=()):
    """Return the name that a stored result prints, and what its loss is taken from; or None."""
    loss = then.get("loss", then.get("name"))
    if loss in IF_ASKED and IF_ASKED[loss][0] in (*then.get("metrics", ()), *asked):
        return IF_ASKED[loss]
    return SCORES.get(loss)


def translated(then, asked=()):
    """Return any stored answer in format 2. `asked` are names that the JSON itself doesn't show."""
    if isinstance(then, list):
        return [translated(each, asked) for each in then]
    if not isinstance(then, dict):
        return then
    now = {key: translated(each, asked) for key, each in then.items() if key not in TIMINGS}
    if "format_version" in now:
        assert now["format_version"] == 1
        now["format_version"] = 2
    kind, units = _kind(then), units_of(then, asked)
    now = _moved(now, KEYS.get(kind, {}))
    if kind == "RiskResult":
        return _result(now, units)
    if kind == "SearchReport":
        return _report(now, units)
    if kind == "Comparison" and units:
        turned = {side: _score(now[side], *units) for side in "ab"}
        return _score(now, units[0], 0) | turned | {"higher_is_better": True}
    return now


def _kind(then):
    """A nested record has no `kind`."""
    if "risk_interval" in then:
        return "RiskResult"
    if "value" in then and "widened_interval" in then:
        return "Estimate"
    return then.get("kind")


def _moved(record, keys):
    return {keys.get(key, key): each for key, each in record.items()}


def _less(offset, figure):
    if isinstance(figure, list):
        return [_less(offset, each) for each in figure]
    if isinstance(figure, dict):
        return figure | {"low": _less(offset, figure["high"]), "high": _less(offset, figure["low"])}
    return None if figure is None else offset - figure


def _score(record, name, offset):
    """Return the figures of `offset` less a loss."""
    turned = ("value", "interval", "plain_interval", "baseline", "raw_interval", "raw_estimate")
    now = record | {key: _less(offset, record[key]) for key in turned if key in record}
    if "name" in record:
        now["name"] = name
    if record.get("widening"):
        now["widening"] = _score(record["widening"], name, offset)
    if measure := record.get("measure"):
        shift = measure["offset"] + measure["sign"] * offset
        now["measure"] = measure | {"offset": shift, "sign": -measure["sign"]}
    return now


def _result(now, units):
    first = {key: now[key] for key in ("widening", "measure") if key in now} | {
        "name": now["loss"],
        "value": now["risk"],
        "interval": now["widened_risk_interval"],
        "plain_interval": now["risk_interval"],
    }
    baseline = now["baseline"] and now["baseline"] | {"value": now["baseline"]["risk"]}
    if units:
        name, offset = units
        first = _score(first, name, offset)
        if baseline:
            difference = _score(baseline["difference"], name, 0)
            baseline |= {"value": offset - baseline["risk"], "difference": difference}
        if name == "accuracy" and "measure" in first:  # it was worded as the error rate
            first["measure"] = now["metrics"][name]["measure"]
            if baseline:
                difference["measure"] = first["measure"]
    return now | first | {"baseline": baseline}


def _report(now, units):
    table = _moved(now["candidates"], KEYS["candidates"]) | {"value": now["candidates"]["risk"]}
    if not units:
        return now | {"candidates": table}
    name, offset = units
    turned = {"value": _less(offset, table["risk"]), "difference": _less(0, table["difference"])}
    for prefix, top in (("", offset), ("plain_", offset), ("difference_", 0)):
        turned[f"{prefix}low"] = _less(top, table[f"{prefix}high"])
        turned[f"{prefix}high"] = _less(top, table[f"{prefix}low"])
    return now | {"candidates": table | turned, "selected": _score(now["selected"], name, offset)}
