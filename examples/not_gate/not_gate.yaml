# One sigmoid neuron. The loss is half the squared error.
updater: {sgd: 0.1}
input: {feed_forward: {size: 1}}
layers:
  - output: {n_out: 1, activation: sigmoid, loss: {l2: {weights: [0.5]}}}
