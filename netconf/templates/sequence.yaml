# Picks one class for each sequence.
input: {recurrent: 1}  # the number of values at each step
seed: 123
activation: tanh
updater: {adam: 0.005}
gradient_normalization: ClipL2PerLayer
layers:
  - last_time_step: {lstm: 32}
  - output: {n_out: 6, activation: softmax, loss: mcxent}  # one output for each class
