# Picks one class for each image.
input: {convolutional: {height: 28, width: 28, channels: 1}}
seed: 123
activation: relu
weight_init: relu
updater: {adam: 0.001}
layers:
  - conv2d: {n_out: 20, kernel_size: 5}
  - pool2d: 2
  - conv2d: {n_out: 50, kernel_size: 5}
  - pool2d: 2
  - dense: 500
  - output: {n_out: 10, activation: softmax, loss: mcxent}  # one output for each class
