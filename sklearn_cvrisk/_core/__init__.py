"""The records that pass between stages, and the few formulas that peers share."""
