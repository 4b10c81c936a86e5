"""What a run is like: a listener that records it, the storage of those records, and advice drawn from them."""

from netconf_runtime.stats.advice import advise
from netconf_runtime.stats.listener import StatsListener
from netconf_runtime.stats.record import Record, read_run

__all__ = ["Record", "StatsListener", "advise", "read_run"]
