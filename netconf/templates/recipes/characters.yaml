# Plain text, character by character.
training: {batch_size: 32}
activation: tanh
updater: {adam: 0.005}
tbptt: 50
layers:
  - lstm: 128
  - lstm: 128
  - rnn_output: {$head}
