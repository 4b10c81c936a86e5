seed: 1
updater: {adam: 0.01}
input: {recurrent: {size: 1}}
layers:
  - lstm: {n_out: 24, activation: tanh}
  - rnn_output: {n_out: 1, activation: identity, loss: mse}
