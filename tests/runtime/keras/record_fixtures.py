"""Records fixtures/keras2 with TensorFlow 2.15, which has Keras 2, and fixtures/keras3 with Keras 3."""

import sys
from pathlib import Path

HERE = Path(__file__).parent
KERAS_2 = (
    "operators.h5",
    "lenet.h5",
    "masked_by_value.h5",
    "masked_both_ways.h5",
    "nested.h5",
    "stacked.h5",
    "several_ends.keras",
)
KERAS_3 = (
    "masked_lstm.keras",
    "masked_through_dense.keras",
    "residual.keras",
    "nested.keras",
    "gru.h5",
    "classic_gru.h5",
)

if __name__ == "__main__":
    sys.path.append(str(HERE.parent))
    from support import keras_models

    folder, names = ("keras3", KERAS_3) if keras_models.IS_KERAS_3 else ("keras2", KERAS_2)
    for name in names:
        keras_models.record(Path(name).stem, HERE / "fixtures" / folder / name)
