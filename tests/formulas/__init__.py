"""Each formula of docs/methods.md, against a plain calculation that shares no code with it."""
