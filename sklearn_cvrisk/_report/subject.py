"""What was evaluated, as a list of facts and as a sentence."""

from .document import Subject


def facts(subject: Subject) -> dict[str, str]:
    """Return the model, the target, the cases and the events, as far as they are known."""
    context, models = subject.context, _models(subject)
    found = {
        "Models" if len(models) > 1 else "Model": "; ".join(models),
        "Predicts": context.target or "",
        "Cases": f"{subject.n_samples:,}{_groups(subject)}" + ", weighted" * context.is_weighted,
    }
    if context.n_events is not None:
        share = 100 * context.n_events / subject.n_samples
        found["Events"] = f"{context.n_events:,} with {_event(subject)} ({share:.3g}% of the cases)"
    return {name: text for name, text in {**found, **subject.facts}.items() if text}


def opening(subject: Subject) -> str:
    """Return the first sentence of a paragraph for a paper."""
    context, models = subject.context, _models(subject)
    what = f"{len(models)} models" if len(models) > 1 else "a model"
    what += f" ({'; '.join(models)})" if models else ""
    what += f" for predicting {context.target}" if context.target else ""
    cases = f"{subject.n_samples:,}{' weighted' * context.is_weighted} cases{_groups(subject)}"
    events = ""
    if context.n_events is not None:
        events = f"; {context.n_events:,} cases had {_event(subject)}"
    return f"We evaluated {what} on {cases}{events}."


def software(subject: Subject) -> str:
    """Return the releases that computed the result; empty if it did not record them."""
    return " and ".join(f"{name} {number}" for name, number in subject.context.versions.items())


def _models(subject: Subject) -> list[str]:
    model = subject.context.model
    return list(subject.models) or ([model] if model else [])


def _event(subject: Subject) -> str:
    label = subject.context.event if subject.pos_label is None else subject.pos_label
    return "the event" if label is None else f"the outcome “{label}”"


def _groups(subject: Subject) -> str:
    return "" if subject.n_groups is None else f" in {subject.n_groups:,} groups"
