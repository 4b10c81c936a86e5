"""Small data for each of the recipes that `init` writes, with a label that can be learnt."""

import numpy as np
from PIL import Image

from support.datafiles import write


def table(rows=600, label="kind"):
    random = np.random.default_rng(0)
    size, idle, shop = random.lognormal(size=rows), random.normal(size=rows), random.choice(["north", "south"], rows)
    price = (size > 1) + 0.5 * (shop == "north")
    labels = np.where(size > 1, "large", "small") if label == "kind" else price
    return {"size": size, "idle": idle, "shop": shop, label: labels}, {"label": label}


def words():
    texts = [f"this one is {('good', 'bad')[n % 2]} number{n}" for n in range(60)]
    return {"text": texts, "mood": ["glad", "sad"] * 30}, {"label": "mood"}


def sequences(per_step=False):
    """They differ in length, and swing slowly or fast."""
    steps = [(n, step, np.sin(step * (1 + n % 2) + n)) for n in range(24) for step in range(12 + n % 3)]
    labels = ["ab"[int(x > 0) if per_step else n % 2] for n, _, x in steps]
    return {"id": [n for n, *_ in steps], "x": [x for *_, x in steps], "y": labels}, {"label": "y", "sequence_id": "id"}


def pictures():
    for n in range(24):
        pixels = np.random.default_rng(n).integers(60, size=(12, 12), dtype=np.uint8)
        (pixels if n % 2 else pixels.T)[n % 12] = 255
        Image.fromarray(pixels).save(write(f"lines/{('upright', 'level')[n % 2]}/{n}.png", b""))
    return "lines", {}


CASES = {
    "classes": table,
    "values": lambda: table(label="price"),
    "words": words,
    "sequences": sequences,
    "steps": lambda: sequences(per_step=True),
    "pictures": pictures,
    "characters": lambda: (write("text.txt", "one two three " * 40), {"text": True, "window": 20}),
}
