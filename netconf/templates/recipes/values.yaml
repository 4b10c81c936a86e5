# A table with numbers to predict. It is that for classes without dropout, which blurs precise labels.
training: {batch_size: $batch_size, normalize: standardize}
activation: relu
updater: {adam: 0.002}
regularization: [{weight_decay: {coefficient: 0.0002, apply_lr: false}}]
layers:
  - element_wise_multiplication:
      activation: identity
      weight_init: ones
      updater: {adam: 0.02}
      regularization: [{l1: $l1}, {weight_decay: {coefficient: 0.002, apply_lr: false}}]
  - dense: 128
  - dense: 128
  - output: {$head}
