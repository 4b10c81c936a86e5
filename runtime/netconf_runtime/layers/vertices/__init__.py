"""What each vertex of a graph computes. Importing this package registers them all."""

from netconf_runtime.layers.vertices import joining, sequences, single  # noqa: F401
