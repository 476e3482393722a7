"""Habits: each event against its two nodes' earlier events and, while those are few, their peers'."""

from oddnode.detectors.auto.habits.arrivals import Judged
from oddnode.detectors.auto.habits.fashion import FASHION
from oddnode.detectors.auto.habits.judging import Habits
from oddnode.detectors.auto.habits.summary import SUMMARY

__all__ = ["FASHION", "SUMMARY", "Habits", "Judged"]
