"""scikit-learn's scorers as metrics: a built-in one if there is one, or else resampled."""
