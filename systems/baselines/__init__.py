"""Systems that every other one should beat."""
