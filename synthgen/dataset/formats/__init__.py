"""One writer for each format that a data set can be exported to."""
