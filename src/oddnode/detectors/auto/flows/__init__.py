"""Flows: passages of money, or of an intruder, through one node, and the chains that they make."""
