"""Types, checks of parameters, workers and warnings. Nothing here knows of rows or risks."""
