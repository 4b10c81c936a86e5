"""A network as source code. C and Java share one description of loops over arrays, and differ only around it."""
