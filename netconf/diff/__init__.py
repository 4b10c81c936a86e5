"""How two configurations differ in meaning, whatever releases wrote them."""

from netconf.diff.comparison import Difference, brief, data_differences, differences, side_by_side

__all__ = ["Difference", "brief", "data_differences", "differences", "side_by_side"]
