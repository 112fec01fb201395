"""Results as words, as a page and as JSON."""
