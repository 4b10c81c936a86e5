"""The pipeline: typed cells, the guesses about them, fitting on the training rows, and encoding."""
