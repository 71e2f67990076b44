"""What each shared task is, as data."""
