"""The plain records that users read from a result."""
