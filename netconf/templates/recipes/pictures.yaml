# Pictures and volumes. Blocks of convolution and pooling come before these layers, as many as the size allows.
training: {batch_size: 32}
activation: relu
weight_init: relu
updater: {adam: 0.002}
layers:
  - dense: {n_out: 128, dropout: 0.5}
  - output: {$head, dropout: 0.5}
