# A classifier with a skip connection, to show how a graph is written.
inputs: {features: {feed_forward: 4}}
seed: 123
activation: relu
weight_init: relu
updater: {adam: 0.01}
vertices:  # each reads the one before it, unless it has `inputs`
  first: {dense: 32}
  second: {dense: 32}
  sum: {element_wise: Add, inputs: [first, second]}
  out: {output: {n_out: 3, activation: softmax, loss: mcxent}}
outputs: [out]
