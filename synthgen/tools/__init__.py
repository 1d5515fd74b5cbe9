"""What helps in writing a scenario and trusting it."""
