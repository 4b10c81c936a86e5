"""Elementwise and row-wise mathematics, each piece written once.

A formula is a plain function of `Expr` values. Calling it records a `Program`, which every back end can run and
`gradients` can differentiate, so no formula has a hand-written derivative or a copy for another device.
"""
