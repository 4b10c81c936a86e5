"""Draws the pumps by predicted condition, and crosses out the mistakes."""

import matplotlib.pyplot as plt
import numpy as np

pumps, predicted = (
    np.genfromtxt(name, delimiter=",", names=True, dtype=None, encoding="utf-8")
    for name in ("pumps.csv", "predicted.csv")
)
figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
for condition in np.unique(predicted["class"]):
    chosen = pumps[predicted["class"] == condition]
    axes.scatter(chosen["temperature"], chosen["vibration"], s=14, label=condition)
wrong = pumps[predicted["class"] != pumps["condition"]]
axes.scatter(wrong["temperature"], wrong["vibration"], marker="x", color="black", label="mistaken")
axes.set(xlabel="temperature (°C)", ylabel="vibration (mm/s)")
axes.legend()
figure.savefig("pumps.png", dpi=90)
