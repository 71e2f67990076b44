"""The systems of Fares et al. (2019), from the MADAR shared task."""
