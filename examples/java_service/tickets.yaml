data:
  label: team
  columns:
    opened: date
    channel: category
    amount: {number: robust}
    subject: words
training: {epochs: 30, batch_size: 32}
seed: 1
updater: {adam: 0.01}
layers:
  - dense: {n_out: 16, activation: tanh}
  - output: {n_out: 3, activation: softmax, loss: mcxent}
