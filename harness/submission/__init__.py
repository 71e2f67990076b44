"""Reading, checking and packing prediction files."""
