"""Draws the end of the series and its forecast."""

import matplotlib.pyplot as plt
import numpy as np

past = np.loadtxt("demand.csv", delimiter=",", skiprows=1, usecols=1)[-120:]
ahead, forecast = np.loadtxt("forecast.csv", delimiter=",", skiprows=1, usecols=(0, 1), unpack=True)
figure, axes = plt.subplots(figsize=(7, 3), layout="constrained")
axes.plot(np.arange(1 - len(past), 1), past, label="measured")
axes.plot(ahead, forecast, label="forecast")
axes.set(xlabel="hours from the last row", ylabel="demand (MW)")
axes.legend(loc="upper left")
figure.savefig("forecast.png", dpi=90)
