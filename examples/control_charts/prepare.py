"""Writes control charts as one CSV file for each series and one for each label, in `train` and `test`.

The series are drawn from the six patterns of Alcock and Manolopoulos (1999). Given the path of their
`synthetic_control.data`, from the UCI Machine Learning Repository, it takes those series instead.
"""

import argparse
from pathlib import Path

import numpy as np

PATTERNS = ["normal", "cyclic", "increasing", "decreasing", "upward shift", "downward shift"]
EACH, STEPS, TRAINING = 100, 60, 450


def draw(pattern: str, random: np.random.Generator) -> np.ndarray:
    time = np.arange(STEPS)
    cycle = random.uniform(10, 15) * np.sin(2 * np.pi * time / random.uniform(10, 15))
    trend = random.uniform(0.2, 0.5) * time
    shift = random.uniform(7.5, 20) * (time >= random.uniform(STEPS / 3, 2 * STEPS / 3))
    effect = dict(zip(PATTERNS, [0, cycle, trend, -trend, shift, -shift], strict=True))[pattern]
    return 30 + 2 * random.uniform(-3, 3, STEPS) + effect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, help="synthetic_control.data")
    source, random = parser.parse_args().source, np.random.default_rng(0)
    labels = np.repeat(PATTERNS, EACH)
    series = np.loadtxt(source) if source else [draw(pattern, random) for pattern in labels]
    for number, row in enumerate(random.permutation(len(labels))):
        for kind, values, style in (("features", series[row], "%.4f"), ("labels", [labels[row]], "%s")):
            folder = Path("train" if number < TRAINING else "test", kind)
            folder.mkdir(parents=True, exist_ok=True)
            np.savetxt(folder / f"{number}.csv", values, style)


if __name__ == "__main__":
    main()
