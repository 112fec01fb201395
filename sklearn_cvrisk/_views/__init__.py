"""New questions of stored predictions: other metrics, thresholds, baselines and subgroups."""
