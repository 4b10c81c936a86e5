"""Synchronous data-parallel training over MPI.

Rank 0 runs the program as one process would, and so it alone decides, prints and writes. The other ranks serve it.
"""

from netconf_runtime.mpi.launch import join, launched_processes
from netconf_runtime.mpi.ranks import Ranks

__all__ = ["Ranks", "join", "launched_processes"]
