"""What netconf exports to ONNX comes back with the same predictions."""

import numpy as np
import pytest

from netconf import NetconfError
from netconf_runtime import Network
from netconf_runtime.export import export
from netconf_runtime.importing import import_model
from support import exports

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("plain_numpy")]

# The layers that the import does not cover, as the configuration names them.
NOT_COVERED = (
    *("Attention", "Capsule", "LocallyConnected", "LocalResponse", "MaskZero", "PNORM", "SpaceToBatch", "Yolo"),
    *("L2Vertex", "L2Normalize", "StackVertex"),
)


def test_every_recorded_network_of_covered_layers_comes_back(subtests):
    for model, record in exports.recorded(*exports.GOLDEN):
        with subtests.test(model.stem):
            net = Network.load(model)
            inputs = exports.inputs_of(net, np.load(record))
            export(net, "model.onnx", check=False, normalizer=False, input_shapes=[x.shape[1:] for x in inputs])
            try:
                back = import_model("model.onnx")
            except NetconfError:
                if any(name in net.config.to_json() for name in NOT_COVERED):
                    continue
                raise
            x = inputs if len(inputs) > 1 else inputs[0]
            for found, wanted in zip(back.output(x), net.output(x), strict=True):
                np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4, strict=False)
