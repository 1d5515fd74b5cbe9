"""Workers, and the jobs that they share."""
