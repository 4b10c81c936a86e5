"""From the processes that a launcher has started to one rank that leads, and others that serve."""

import atexit
import functools
import os

from netconf.diagnostics import error
from netconf_runtime.backend.cores import share_cores, usable_cores
from netconf_runtime.extras import needing
from netconf_runtime.mpi.ranks import Ranks
from netconf_runtime.mpi.worker import Worker
from netconf_runtime.mpi.world import World

# Of MPICH, Intel MPI and Slurm's PMI; and of Open MPI.
_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")


def launched_processes() -> int:
    """How many copies of this program a launcher says that it has started."""
    return max(int(os.environ.get(name, 1)) for name in _SIZES)


@functools.cache
def join() -> Ranks:
    """Returns on rank 0 alone. The other ranks serve it from here until it ends, and then exit."""
    try:
        with needing("mpi", "training over MPI"):
            from mpi4py import MPI
    except (ImportError, RuntimeError) as failure:
        remedy = "load your cluster's MPI, or run `pip install mpich`"
        raise error("N740", "mpi4py finds no MPI library", notes=str(failure).splitlines()[:1], help=remedy) from None
    everyone = MPI.COMM_WORLD
    if everyone.size == 1 < launched_processes():
        message = f"{launched_processes()} processes were started, but MPI sees each of them alone"
        raise error("N740", message, help=f"use the `mpiexec` of {MPI.get_vendor()[0]}, the library that mpi4py loads")
    machine, own = everyone.Split_type(MPI.COMM_TYPE_SHARED), usable_cores()
    share_cores(sum(not own.isdisjoint(cores) for cores in machine.allgather(own)))
    world = World(everyone, Worker(everyone, machine.rank))
    if everyone.rank:
        world.serve()
        raise SystemExit
    atexit.register(world.dismiss)
    return Ranks(world)
