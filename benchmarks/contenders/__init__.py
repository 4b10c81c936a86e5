"""One module for each library. `training_step(workload)` gives a function that trains once and returns the score."""
