# Sequences with a label at each step.
training: {batch_size: 32, normalize: standardize}
activation: tanh
updater: {adam: 0.005}
gradient_normalization: ClipL2PerLayer
layers:
  - lstm: $cells
  - rnn_output: {$head}
