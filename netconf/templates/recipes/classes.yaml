# A table with classes. The first layer learns a scale for each input, and its L1 penalty turns idle ones off.
training: {batch_size: $batch_size, normalize: standardize}
activation: relu
updater: {adam: 0.003}
# DL4J adds the decay's coefficient to the score, which one that is relative to the learning rate would swamp.
regularization: [{weight_decay: {coefficient: 0.0006, apply_lr: false}}]
layers:
  - element_wise_multiplication:
      activation: identity
      weight_init: ones
      updater: {adam: 0.03}
      regularization: [{l1: $l1}, {weight_decay: {coefficient: 0.006, apply_lr: false}}]
  - dense: 128
  - dense: {n_out: 128, dropout: 0.85}
  - output: {$head, dropout: 0.85}
