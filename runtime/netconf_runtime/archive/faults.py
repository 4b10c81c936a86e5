"""Layers that an old release computed wrongly, in a way that no configuration of today can state."""

from collections.abc import Iterator

from netconf import layers
from netconf.activations import Softmax
from netconf.checks.outputs import softmax_across
from netconf.diagnostics import Diagnostic
from netconf.formats import Release, locate, source_release
from netconf.layers.convolution import SlidingLayer
from netconf.network import Configuration
from netconf.plan import Plan
from netconf.schema import Schema


def fault_warnings(config: Configuration, plan: Plan) -> list[Diagnostic]:
    """Warnings for a model that DL4J saved, at each layer that its release computed wrongly."""
    return locate(config, _warnings(plan, source_release(config)))


def _warnings(plan: Plan, release: Release) -> Iterator[Diagnostic]:
    for link in plan.steps:
        yield from softmax_across(link, link.output_type)
        for path, part in link.node.walk(link.path):
            if fault := _fault(part, release):
                message = f"{link.label} may predict otherwise than in the release that saved it"
                remedy = "netconf computes it as 1.0.0-M2.1 does: evaluate the model, and train it further if need be"
                yield Diagnostic("N608", "warning", message, path, (f"DL4J {fault}",), remedy)


def _fault(part: Schema, release: Release) -> str | None:
    match part:
        case layers.RnnLossLayer(activation=Softmax()) if release <= Release.BETA2:
            return "up to 1.0.0-beta2 did not take the softmax of an RnnLossLayer step by step"
        case layers.SpaceToDepthLayer() if release <= Release.BETA6:
            return "up to 1.0.0-beta6 scrambled SpaceToDepth after some layers, such as a convolution"
        case layers.Deconvolution2D(convolution_mode="Same") if Release.BETA3 <= release <= Release.BETA6:
            return "1.0.0-beta3 to beta5 shifted a deconvolution in the mode Same, by a share of the image's size"
        case layers.LocallyConnected1D(has_bias=True) | layers.LocallyConnected2D(has_bias=True) if (
            release <= Release.BETA6
        ):
            return "up to 1.0.0-beta5 dealt a locally connected layer's biases out along the positions"
        case SlidingLayer() if release is Release.BETA6 and max(part.window.dilation) > 1:
            return "1.0.0-beta4 and beta5 mishandled dilation where they used MKL-DNN"
    return None
