# A table that is mostly free text.
training: {batch_size: $batch_size, normalize: standardize}
activation: relu
updater: {adam: 0.002}
layers:
  - dense: 32
  - output: {$head, dropout: 0.5}
