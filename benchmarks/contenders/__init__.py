"""One module for each library. Each function takes a workload, and gives the call to be timed.

`training_step` returns the score. `prediction` returns the outputs for the batch, and `streamed_step` those for one
more step.
"""
