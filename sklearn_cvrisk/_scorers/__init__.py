"""scikit-learn's scorers as metrics: a built-in twin if there is one, or else resampled."""
