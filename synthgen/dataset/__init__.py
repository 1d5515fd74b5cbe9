"""Data sets on disk: write, read, verify, split, export and report."""
