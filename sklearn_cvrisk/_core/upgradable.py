"""What the estimators and the strategies share: they outlive a new parameter."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator


class Upgradable(BaseEstimator):
    """When an older pickle is opened, a parameter that it lacks takes its default."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(self, name):
                setattr(self, name, parameter.default)
