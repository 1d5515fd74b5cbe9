"""Experiments: grids of data sets, trainings and tests from one YAML file, and a detector's need of its backgrounds."""
