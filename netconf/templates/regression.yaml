# Predicts a number for each row of a table.
input: {feed_forward: 4}  # the number of features
seed: 123
activation: relu
weight_init: relu
updater: {adam: 0.01}
layers:
  - dense: 32
  - output: {n_out: 1, activation: identity, loss: mse}
