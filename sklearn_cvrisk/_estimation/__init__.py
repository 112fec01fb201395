"""From predictions to losses, and from losses to estimates. Nothing here fits."""
