"""Column encoding: fitted on one graph, stored with the model, and applied to others by column name."""

from oddnode.columns.encoding import Encoding

__all__ = ["Encoding"]
