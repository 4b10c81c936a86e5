"""Networks of either kind in real DL4J."""

import pytest

from netconf import MultiLayerConfiguration
from netconf.formats import NATIVE
from netconf_runtime.engine.batch import listed

jpype = pytest.importorskip("jpype")


class Twin:
    """What DL4J makes of a network that netconf has saved."""

    def __init__(self, dl4j, net, folder):
        self._dl4j, self._java, self._plan = dl4j, dl4j.start(), net.plan
        self._is_chain = isinstance(net.config, MultiLayerConfiguration)
        net.save(folder / "twin.zip", NATIVE)
        restore = getattr(
            self._java.ModelSerializer, "restoreMultiLayerNetwork" if self._is_chain else "restoreComputationGraph"
        )
        self.model = restore(str(folder / "twin.zip"))

    def _arrays(self, values, count):
        return jpype.JArray(self._java.INDArray)([self._dl4j.to_nd(array) for array in listed(values, count)])

    @property
    def params(self):
        return self._dl4j.to_numpy(self.model.params()).ravel()

    def outputs(self, x, mask=None):
        inputs = self._arrays(x, len(self._plan.inputs))
        if self._is_chain:
            return [self._dl4j.to_numpy(self.model.output(inputs[0], False, self._dl4j.to_nd(mask), None))]
        masks = None if mask is None else self._arrays([mask] * len(inputs), len(inputs))
        return [*map(self._dl4j.to_numpy, self.model.output(False, inputs, masks))]

    def step(self, x, y):
        """Gives the score."""
        inputs, labels = self._arrays(x, len(self._plan.inputs)), self._arrays(y, len(self._plan.outputs))
        self.model.fit(*((inputs[0], labels[0]) if self._is_chain else (inputs, labels)))
        return float(self.model.score())

    def reseed(self):
        self._java.Nd4j.getRandom().setSeed(jpype.JLong(self._plan.seed))
