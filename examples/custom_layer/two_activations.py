"""The layer of DL4J's CustomLayerExample: a dense layer with one activation for each half of its outputs."""

from netconf.activations import Activation
from netconf.layers import FeedForwardLayer
from netconf_runtime.layers import Layer, Pass, implements
from netconf_runtime.layers.pieces import Activator, affine


class TwoActivations(FeedForwardLayer, java_class="org.deeplearning4j.regressiontest.customlayer100a.CustomLayer"):
    second_activation_function: Activation


@implements(TwoActivations)
class RunTwoActivations(Layer):
    takes_noise = True

    def __init__(self, config, site):
        super().__init__(config, site)
        self.first, self.second = Activator(config.activation), Activator(config.second_activation_function)

    def forward(self, x, mask, params, state, run):
        backend, half = run.backend, self.config.n_out // 2
        z, to_input = affine(backend, x, params["W"], params["b"], self.site.needs_input_gradient)
        left, to_left = self.first(backend, z[:, :half])
        right, to_right = self.second(backend, z[:, half:])

        def backward(dy):
            return to_input(backend.xp.hstack([to_left(dy[:, :half]), to_right(dy[:, half:])]))

        return Pass(backend.xp.hstack([left, right]), mask, backward)
