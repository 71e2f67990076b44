"""Classifiers, registered through entry points as an outsider's would be."""
