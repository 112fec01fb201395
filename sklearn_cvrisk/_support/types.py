"""Type aliases."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bounds = tuple[float, float]

# "score" ranks the rows: decision_function or predict_proba, whichever the model has.
# "number" is a column that was given from elsewhere, before labels were derived from it.
Response = Literal["predict", "predict_proba", "score", "decision_function", "number"]
Responses = dict[Response, Array]
