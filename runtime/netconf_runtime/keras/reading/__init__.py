"""Reads Keras's files as data. Nothing in them is run, and nothing outside them is opened."""
