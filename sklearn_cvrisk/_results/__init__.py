"""The public results, and the new questions that they answer."""
