seed: 1
updater: {adam: 0.01}
input: {feed_forward: 6}  # three numbers, and three kinds of fluid
layers:
  - dense: {n_out: 16, activation: tanh}
  - output: {n_out: 3, activation: softmax, loss: mcxent}
