"""The rows: their true values, splits, held-out predictions and losses."""
