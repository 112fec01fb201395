"""Inputs that once gave a wrong or misleading answer, one file for each kind of fault."""
