"""Draw the manual's first picture: python docs/examples/picture.py docs/images/intervals.png"""

import sys

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import cross_val_interval
from sklearn_cvrisk.plots import IntervalDisplay

X, y = load_breast_cancer(return_X_y=True)
models = {
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "naive Bayes": GaussianNB(),
    "decision tree": DecisionTreeClassifier(random_state=0),
}
results = {name: cross_val_interval(model, X, y) for name, model in models.items()}
IntervalDisplay.from_results(results, metrics=["accuracy"]).figure_.savefig(sys.argv[1], dpi=110)
