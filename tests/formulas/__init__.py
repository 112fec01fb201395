"""Each formula of the manual, against a plain calculation that shares no code with it."""
