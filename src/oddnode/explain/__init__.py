"""Reasons, suspicious edges and groups."""
