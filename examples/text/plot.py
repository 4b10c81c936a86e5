"""Draws the run's history, in nats for each character."""

import json
from pathlib import Path

import matplotlib.pyplot as plt

# A score is summed over steps: those of one window of truncated BPTT in training, and of one example in validation.
STEPS = {"score": 50, "validation_score": 200}

epochs = [json.loads(line) for line in Path("run/history.jsonl").read_text().splitlines()]
figure, axes = plt.subplots(figsize=(7, 3), layout="constrained")
for (key, steps), label in zip(STEPS.items(), ("training", "validation"), strict=True):
    axes.plot([epoch["number"] for epoch in epochs], [epoch[key] / steps for epoch in epochs], "o-", label=label)
axes.set(xlabel="epoch", ylabel="nats a character")
axes.legend()
figure.savefig("scores.png", dpi=90)
