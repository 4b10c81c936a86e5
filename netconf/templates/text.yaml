# Predicts the next character of a text.
input: {recurrent: 65}  # the number of different characters
seed: 123
activation: tanh
updater: {adam: 0.005}
tbptt: 50
layers:
  - lstm: 128
  - lstm: 128
  - rnn_output: {n_out: 65, activation: softmax, loss: mcxent}  # the same number
