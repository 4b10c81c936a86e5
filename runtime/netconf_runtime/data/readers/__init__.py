"""Readers turn files and frames into columns and arrays. They know nothing of networks."""
