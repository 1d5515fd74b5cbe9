"""From a scenario and an index to a scene."""
