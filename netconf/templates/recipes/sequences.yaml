# Sequences with one label each. Convolutions look for patterns at six scales, and pooling says how strong they are.
# Causal ones need no other form for DL4J where sequences are padded.
training: {batch_size: 16, normalize: standardize}
activation: relu
weight_init: relu
updater: {adam: 0.005}
convolution_mode: Causal
vertices:
  scale1: {conv1d: {n_out: 64, kernel_size: 9, dilation: 1}, inputs: [features]}
  scale2: {conv1d: {n_out: 64, kernel_size: 9, dilation: 2}, inputs: [features]}
  scale4: {conv1d: {n_out: 64, kernel_size: 9, dilation: 4}, inputs: [features]}
  scale8: {conv1d: {n_out: 64, kernel_size: 9, dilation: 8}, inputs: [features]}
  scale16: {conv1d: {n_out: 64, kernel_size: 9, dilation: 16}, inputs: [features]}
  scale32: {conv1d: {n_out: 64, kernel_size: 9, dilation: 32}, inputs: [features]}
  patterns: {merge: {}, inputs: [scale1, scale2, scale4, scale8, scale16, scale32]}
  mean: {global_pooling: AVG}
  peak: {global_pooling: MAX, inputs: [patterns]}
  pooled: {merge: {}, inputs: [mean, peak]}
  scaled: {batch_norm: {activation: identity}}
  out: {output: {$head, dropout: 0.5}}
outputs: [out]
