"""Files and frames to a graph, and scores to files and frames."""
