"""Training: the loop over epochs, its listeners, and in `session` runs that can be stopped and resumed."""

from netconf_runtime.training.listeners import Epoch, History, Listener, ScoreIterationListener, StopTraining

__all__ = ["Epoch", "History", "Listener", "ScoreIterationListener", "StopTraining"]
