"""Injection, data sets and the paper's experiments."""
