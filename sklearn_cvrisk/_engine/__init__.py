"""The only code that splits the rows and fits models."""
