"""From a rendered frame to boxes, masks and visibility."""
