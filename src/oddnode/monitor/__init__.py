"""Scores and alerts as the data arrives, and the replay of a log that shows what they would have been."""

from oddnode.monitor.alerts import read_alerts
from oddnode.monitor.monitor import Monitor
from oddnode.monitor.replay import Backtest, backtest
from oddnode.monitor.update import Update

__all__ = ["Backtest", "Monitor", "Update", "backtest", "read_alerts"]
