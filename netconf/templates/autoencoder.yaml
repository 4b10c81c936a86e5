# Reproduces each row through a narrow layer. A row that it reproduces badly is unusual.
input: {feed_forward: 20}  # the number of features
seed: 123
activation: tanh
updater: {adam: 0.005}
layers:
  - dense: 12
  - dense: 4
  - dense: 12
  - output: {n_out: 20, activation: identity, loss: mse}  # the same number
