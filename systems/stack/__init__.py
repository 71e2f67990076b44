"""Our own system, and the reference that it is measured against."""
