"""Following the padding through a network, to find the layers that DL4J needs replaced.

DL4J is taken to get what its iterators make: zeros after each sequence, and a feature mask.
"""

from typing import NamedTuple

from netconf.diagnostics import Diagnostic
from netconf.formats import NATIVE, Release, locate, target_release
from netconf.layers import GRU, EmbeddingSequenceLayer, MaskLayer
from netconf.network import Configuration
from netconf.padding.forms import Form, form_of, makes_own_mask, needs_mask
from netconf.padding.splicing import spliced
from netconf.plan import Input, Plan, Step
from netconf.preprocessors import Preprocessor
from netconf.shapes import Recurrent


class ForPaddedBatches(NamedTuple):
    # It predicts what the network does, and is the same object if no layer had to change.
    config: Configuration
    # A warning for each layer that has no such form.
    leaks: list[Diagnostic]


def for_padded_batches(config: Configuration) -> ForPaddedBatches:
    if any(isinstance(part, GRU) for _, part in config.walk()):  # DL4J cannot load it at all
        return ForPaddedBatches(config, [])
    plan = Plan.of(config)
    # For each result that is padded, the input whose mask it has.
    masks = {source.name: source.name for source in plan.inputs if _is_sequence(plan, source)}
    # The results that are zero at their padding, and those that have lost their mask in DL4J.
    cleared, unmasked = set(masks), set[str]()
    forms: dict[str, Form] = {}
    leaks = []
    for step in plan.steps:
        source = vars(step.node).get("input_name") or next((masks[name] for name in step.inputs if name in masks), None)
        if source is None:
            continue
        is_unmasked = not unmasked.isdisjoint(step.inputs)
        if any(isinstance(kind, Recurrent) for kind in step.input_types):
            form = form_of(step, source, is_cleared=step.inputs[0] in cleared)
            if is_unmasked and needs_mask(step.node):
                leaks.append(_leak(step, "a MaskZeroLayer before it drops DL4J's mask"))
            elif is_unmasked and makes_own_mask(step.node):
                pass  # as after a Keras import, which marks the padding for each such layer
            elif form is None or (form and step.frozen):
                leaks.append(_leak(step))
            elif form:
                forms[step.name] = form
        if _keeps_padding(step):
            masks[step.name] = source
        if isinstance(step.node, MaskLayer):
            cleared.add(step.name)
        if is_unmasked or makes_own_mask(step.node):
            unmasked.add(step.name)
    return ForPaddedBatches(spliced(config, forms) if forms else config, locate(config, leaks))


def release_warnings(release: str | None) -> list[Diagnostic]:
    """For a model that was trained on padded batches. The forms rest on how 1.0.0-M2.1 hands masks on."""
    if (target := target_release(release or NATIVE)) is Release.M2_1:
        return []
    message = f"the model was trained on padded batches, which DL4J {target.label} runs wrongly in many more layers"
    return [Diagnostic("N520", "warning", message, help="give that release unpadded sequences, or use 1.0.0-M2.1")]


def _is_sequence(plan: Plan, source: Input) -> bool:
    """An embedding takes its sequences as rows."""
    parts = (part for step in plan.steps if source.name in step.inputs for _, part in step.node.walk())
    return isinstance(source.type, Recurrent) or any(isinstance(part, EmbeddingSequenceLayer) for part in parts)


def _keeps_padding(step: Step) -> bool:
    """Steps that a preprocessor has made into rows or images are padded still. A vector for each sequence is not."""
    makes_one_vector = isinstance(step.input_types[0], Recurrent) and not step.output_type.extent
    return isinstance(step.node, Preprocessor) or not makes_one_vector


def _leak(step: Step, *notes: str) -> Diagnostic:
    message = f"the sequences differ in length, and on padded batches DL4J runs {step.label} wrongly or not at all"
    remedy = "in DL4J, give it unpadded sequences: one at a time, or in batches of one length"
    return Diagnostic("N520", "warning", message, step.path, (*notes, "netconf itself skips the padding"), remedy)
