seed: 1
updater: {adam: 0.004}
gradient_normalization: ClipL2PerLayer
gradient_normalization_threshold: 10
tbptt: 50
input: {recurrent: 65}  # the text may have up to this many different characters
layers:
  - lstm: {n_out: 200, activation: tanh}
  - lstm: {n_out: 200, activation: tanh}
  - rnn_output: {n_out: 65, activation: softmax, loss: mcxent}
