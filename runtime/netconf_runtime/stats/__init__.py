"""A run's statistics: the listener that records them, their storage, the advice drawn from them, and their page."""

from netconf_runtime.stats.advice import advise
from netconf_runtime.stats.listener import StatsListener
from netconf_runtime.stats.record import Record, read_run

__all__ = ["Record", "StatsListener", "advise", "read_run"]
