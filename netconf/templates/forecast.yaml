# Predicts the next value of a series, at every step.
input: {recurrent: 1}  # the number of values at each step
seed: 123
activation: tanh
updater: {adam: 0.005}
gradient_normalization: ClipL2PerLayer
layers:
  - lstm: 32
  - rnn_output: {n_out: 1, activation: identity, loss: mse}
