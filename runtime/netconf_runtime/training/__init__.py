"""Training: the loop over epochs, its listeners, and runs that can be stopped and resumed."""
