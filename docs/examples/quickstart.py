"""The risk and intervals of a classifier and a regressor, on data bundled with scikit-learn."""

from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import CVRiskEstimator

cancer = load_breast_cancer()
classifier = CVRiskEstimator(
    make_pipeline(StandardScaler(), LogisticRegression()), scoring=["accuracy", "roc_auc"]
)
classifier.fit(cancer.data, cancer.target_names[cancer.target])

regressor = CVRiskEstimator(
    make_pipeline(StandardScaler(), Ridge()), loss="absolute_error", metrics=["r2"]
)
regressor.fit(*load_diabetes(return_X_y=True))

for title, model in (("Breast cancer", classifier), ("Diabetes progression", regressor)):
    print(f"== {title} ==")
    print(f"risk_              {model.risk_:.4g}")
    print("risk_interval_     {:.4g} to {:.4g}".format(*model.risk_interval_))
    print("widened_interval_  {:.4g} to {:.4g}".format(*model.widened_interval_))
    print(f"\n{model.result_.summary()}\n")
