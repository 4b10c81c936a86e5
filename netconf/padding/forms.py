"""What DL4J needs in place of each layer on sequences, if padding is to change nothing."""

from typing import NamedTuple

from netconf import activations, layers, vertices
from netconf.keras_preprocessors import Rearranging
from netconf.layers.attention import Heads
from netconf.layers.recurrent import BaseLSTM
from netconf.layers.window import SpatialLayer
from netconf.layers.wrappers import Wrapper, innermost
from netconf.network import Node
from netconf.plan import Step
from netconf.plan.inference import keeps_steps
from netconf.preprocessors import FeedForwardToRnnPreProcessor, Preprocessor, RnnToFeedForwardPreProcessor

# These mix the steps of a sequence with no regard for a mask.
_IGNORES_MASK = (
    layers.LearnedSelfAttentionLayer
    | layers.CapsuleLayer
    | layers.CapsuleStrengthLayer
    | vertices.L2Vertex
    | vertices.ReshapeVertex
    | Rearranging
)


class Piece(NamedTuple):
    node: Node
    preprocessor: Preprocessor | None = None


Form = tuple[Piece, ...]
"""Nodes in a row that take a step's place. With none, the step stays as it is."""


def form_of(step: Step, mask_input: str, is_cleared: bool) -> Form | None:
    """What replaces the step, or None if nothing can. `is_cleared` says that its input is zero at the padding."""
    node, core = step.node, _unfrozen(step.node)
    has_mask_layer = not step.input_types[0].channels_last  # DL4J's knows only the format NCW
    match core:
        case layers.Bidirectional() if type(_unfrozen(core.fwd)) in (layers.LSTM, layers.GravesLSTM):
            cell = innermost(core)
            assert isinstance(cell, BaseLSTM)
            can_shut = isinstance(cell.gate_activation, activations.Sigmoid | activations.HardSigmoid)
            return (Piece(_as_graves_bidirectional(node)),) if can_shut else None
        case layers.Convolution1DLayer() if core.window.stride == (1,) and keeps_steps(core, step.input_types):
            if core.window.mode == "Causal" or core.window.span == (1,):
                return ()
            if core.window.mode == "Same" and (is_cleared or has_mask_layer):
                return () if is_cleared else (Piece(layers.MaskLayer()), Piece(node))
            return None
        case layers.MaskLayer() if not has_mask_layer:
            return None
        case layers.MaskZeroLayer() if _reads_ahead(core.underlying) and not _ignores_mask(step):
            # DL4J hides from it the feature mask, so it must find the padding by its value.
            if core.masking_value or not has_mask_layer:
                return None
            return () if is_cleared else (Piece(layers.MaskLayer()), Piece(node))
        case layers.TimeDistributed() | layers.DropoutLayer() | layers.BatchNormalization():
            # DL4J masks the wrong rows inside TimeDistributed. The others take a mask only for rows.
            if not has_mask_layer or innermost(core).is_output:
                return None
            rows = Piece(_for_rows(node), RnnToFeedForwardPreProcessor())
            return Piece(layers.MaskLayer()), rows, Piece(layers.MaskLayer(), FeedForwardToRnnPreProcessor())
        case vertices.LastTimeStepVertex(mask_input=None) | vertices.ReverseTimeSeriesVertex(mask_input=None):
            return (Piece(core.replace(mask_input=mask_input)),)
    return None if _ignores_mask(step) else ()


def makes_own_mask(node: Node) -> bool:
    """Whether the node holds a MaskZeroLayer, after which DL4J passes on no mask."""
    return any(isinstance(part, layers.MaskZeroLayer) for _, part in node.walk())


def needs_mask(node: Node) -> bool:
    """Whether a mask must come with the node's input. Without one, DL4J's Conv1D fails in a masked batch."""
    convolves = any(isinstance(part, layers.Convolution1DLayer) for _, part in node.walk())
    return convolves or (_reads_ahead(node) and not makes_own_mask(node))


def _reads_ahead(node: Node) -> bool:
    return any(
        isinstance(part, Heads)
        or (isinstance(part, layers.Layer) and part.needs_whole_sequence)
        or (isinstance(part, layers.Convolution1DLayer) and part.window.mode == "Same" and part.window.span != (1,))
        for _, part in node.walk()
    )


def _ignores_mask(step: Step) -> bool:
    node, kind = step.node, step.input_types[0]
    time_axis = 1 if kind.channels_last else 2
    if isinstance(node, vertices.MergeVertex):
        return node.axis(kind) + 1 == time_axis
    if isinstance(node, vertices.L2NormalizeVertex):
        return not node.dimension or time_axis in node.dimension
    return any(isinstance(part, SpatialLayer | _IGNORES_MASK) for _, part in node.walk())


def _unfrozen(node: Node) -> Node:
    return _unfrozen(node.inner) if isinstance(node, layers.FrozenLayer | layers.FrozenLayerWithBackprop) else node


def _as_graves_bidirectional(layer: Node) -> Node:
    """Each cell as the forward half of a GravesBidirectionalLSTM, the only LSTM that DL4J hands the feature mask."""
    if isinstance(layer, Wrapper):
        return layer.replace(
            **{field: _as_graves_bidirectional(inner) for field, inner in layer.inner_layers().items()}
        )
    return layers.GravesBidirectionalLSTM.model_validate(dict(layer))


def _for_rows(layer: Node) -> Node:
    if isinstance(layer, layers.TimeDistributed):
        return layer.underlying
    return layer.replace(**{layer.inner_field: _for_rows(layer.inner)}) if isinstance(layer, Wrapper) else layer
