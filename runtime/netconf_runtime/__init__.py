"""Runs netconf configurations on NumPy or CuPy."""
