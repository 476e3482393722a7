"""The HTML report: one file that works offline."""

from oddnode.report.page import write_report

__all__ = ["write_report"]
