# Picks one class for each row of a table.
input: {feed_forward: 4}  # the number of features
seed: 123
activation: relu
weight_init: relu
updater: {adam: 0.01}
layers:
  - dense: 32
  - output: {n_out: 3, activation: softmax, loss: mcxent}  # one output for each class
