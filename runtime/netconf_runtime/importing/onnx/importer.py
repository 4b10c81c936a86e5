"""From an ONNX model to a checked network."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from onnx import ModelProto

from netconf import activations, layers, losses, updaters
from netconf.activations import Activation
from netconf.builder.settings import Settings
from netconf.diagnostics import Diagnostic, NetconfError, error, option, raise_errors
from netconf.layers.embedding import BaseEmbedding
from netconf.layers.shape_errors import ShapeError
from netconf.pipeline.columns import Category
from netconf.shapes import KINDS, Length
from netconf_runtime.backend import BackendName
from netconf_runtime.draft.assembly import network
from netconf_runtime.draft.graph import IDENTITY
from netconf_runtime.draft.outputs import finish, usual_loss
from netconf_runtime.draft.pictures import record_picture
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.importing.onnx import checking
from netconf_runtime.importing.onnx.files import trim
from netconf_runtime.importing.onnx.fusing import fuse
from netconf_runtime.importing.onnx.moving import LOWEST
from netconf_runtime.importing.onnx.nodes import LARGEST_BATCH, OnnxDraft, Value, as_tensor, constants_of, plain_name
from netconf_runtime.importing.onnx.ports import TRIAL_LENGTH, Port, Source, output_port
from netconf_runtime.importing.onnx.walking import Walk, graph_outputs
from netconf_runtime.network import Network
from netconf_runtime.unsupported import Unsupported

_TRIAL_EXAMPLES = 3


@dataclass
class _Attempt:
    """The draft for one reading of the inputs' axes."""

    draft: OnnxDraft
    inputs: list[Port]
    outputs: list[Port]
    ends: list[Tensor]
    skipped: int

    @property
    def cost(self) -> tuple[int, int]:
        return len(self.draft.faults) + self.skipped, len(self.draft.entries)


class Importer:
    def __init__(self, model: ModelProto, shapes: Sequence[Sequence[Length]] | None, probabilities: bool) -> None:
        self._model, self._probabilities = model, probabilities
        self._decisions, self._classes = trim(model.graph)
        ports = model.graph.input
        if not ports or (shapes and len(shapes) != len(ports)):
            message = f"the model's outputs depend on {len(ports)} inputs"
            raise error(
                "N624", message, help=f"export a model with inputs, and give {option('input_shapes')} once for each"
            )
        self._sources = [Source.of(port, shape) for port, shape in itertools.zip_longest(ports, shapes or ())]
        self._opsets = {"" if each.domain == "ai.onnx" else each.domain: each.version for each in model.opset_import}
        self._constants = constants_of(model.graph)

    def network(self, backend: BackendName) -> Network:
        """Takes the first reading of the batch that gives the file's outputs."""
        if (self._sources[0].shape[0] or 1) > LARGEST_BATCH and self._sources[0].shape[1:]:
            raise error(
                "N622", f"the model has a batch of more than {LARGEST_BATCH:,}", help="export with a batch of 1"
            )
        failures: list[tuple[float, NetconfError]] = []
        for attempt in self._attempts():
            try:
                raise_errors(attempt.draft.faults)
                return self._checked(attempt, backend)
            except NetconfError as problem:
                # A wrong reading may pass the rules and fail the check, and then has the least to say.
                is_wrong = failures and problem.diagnostics[0].code == "N625"
                failures.append((math.inf if is_wrong else attempt.cost[0], problem))
        if not failures:
            raise error(
                "N624", "the inputs have batches of different sizes", help="export with the batch first, and open"
            )
        closest = min(failures, key=lambda failure: failure[0])[1]
        if any(None in source.shape[1:] for source in self._sources):
            hint = f"open lengths were taken to be {TRIAL_LENGTH}; {option('input_shapes')} states others"
            closest = NetconfError(*(replace(each, notes=(*each.notes, hint)) for each in closest.diagnostics))
        raise closest

    def _attempts(self) -> Iterator[_Attempt]:
        for batch, examples in self._batches():
            if self._model.producer_name == "netconf":  # its axes are DL4J's already, wherever the features are
                yield self._attempt(
                    [Port(each.name, each.layout(batch, False)) for each in self._sources], examples, True
                )
            yield self._best(batch, examples)

    def _batches(self) -> Iterator[tuple[int | None, int]]:
        """Where the batch may be, with its size. It comes second in PyTorch's sequences, and may be left out."""
        ranks = [len(source.shape) for source in self._sources]
        for batch in (0, 1) if 2 <= max(ranks) <= 3 else (0,):
            stated = {source.shape[source.layout(batch, False)[0] or 0] for source in self._sources}
            if len(sizes := stated - {None}) < 2:
                yield from ((batch, examples or 1) for examples in sizes or (_TRIAL_EXAMPLES, 1))
        if max(ranks) <= len(KINDS) and all(source.shape[0] for source in self._sources):
            yield None, 1

    def _best(self, batch: int | None, examples: int) -> _Attempt:
        """Takes each input's features to be last if that needs fewer layers."""
        best = self._attempt([Port(each.name, each.layout(batch, False)) for each in self._sources], examples)
        for index, source in enumerate(self._sources[:8]):
            if (port := Port(source.name, source.layout(batch, True))) != best.inputs[index]:
                other = self._attempt([*best.inputs[:index], port, *best.inputs[index + 1 :]], examples)
                best = min(best, other, key=lambda attempt: attempt.cost)
        return best

    def _attempt(self, inputs: list[Port], examples: int, keeps_axes: bool = False) -> _Attempt:
        pairs = list(zip(self._sources, inputs, strict=True))
        is_open = any(None in source.kind(port.layout, None).shape for source, port in pairs)
        draft, values = OnnxDraft(examples, is_open, self._probabilities), dict[str, Value](self._constants)
        for source, port in pairs:
            x = Tensor(draft.unused(plain_name(source.name)), source.kind(port.layout, TRIAL_LENGTH), examples)
            draft.inputs[x.name], values[source.name] = x.kind, x.restored(port.layout, len(source.shape))
        walk, outputs, ends = Walk(draft, self._opsets, values), [], []
        walk.through(self._model.graph)
        for name in graph_outputs(self._model.graph):
            try:
                if name in values or not draft.faults:
                    port, y = output_port(draft, name, as_tensor(values.get(name)), keeps_axes)
                    outputs.append(port)
                    ends.append(y)
            except (Unsupported, ShapeError) as fault:
                message = f"cannot import the output `{name}`: it {fault.problem}"
                draft.faults.append(Diagnostic("N623", "error", message, help="export the model without that output"))
        ends = fuse(draft, ends)
        for name in draft.entries.keys() & draft.paddings.keys():
            if draft.paddings[name].fill < LOWEST:
                message = f"cannot import `{name}`: it pads with the lowest number, which DL4J does only in max pooling"
                draft.faults.append(Diagnostic("N623", "error", message, help="pad with zeros"))
        return _Attempt(draft, inputs, outputs, ends, walk.skipped)

    def _checked(self, attempt: _Attempt, backend: BackendName) -> Network:
        draft, added = attempt.draft, list[Activation]()
        inputs = list(zip(self._sources, attempt.inputs, map(_vocabularies(draft).get, draft.inputs), strict=True))
        probes = list(checking.probes(self._model, inputs, draft.examples))
        if any(probe.length != TRIAL_LENGTH for probe in probes):
            draft.inputs = {
                name: source.kind(port.layout, None)
                for name, (source, port, _) in zip(draft.inputs, inputs, strict=True)
            }

        def choose(index: int, last: Activation) -> tuple[losses.Loss, Activation]:
            y, function = attempt.ends[index], IDENTITY
            if last == IDENTITY and self._probabilities:
                function = last = activations.Sigmoid() if y.kind.features == 1 else activations.Softmax()
            elif last == IDENTITY:
                remedy = f"if they are the scores of classes, import with {option('probabilities', True)} to train on"
                draft.remark("N626", "note", f"`{y.name}` gives plain numbers, as a regression does", remedy)
            added.append(function)
            return usual_loss(draft, "N626", y, last), function

        is_double = all(source.dtype == float for source in self._sources)
        settings = Settings(updater=updaters.Adam(), data_type="DOUBLE" if is_double else "FLOAT")
        self._describe(attempt)
        net = network(draft, finish(draft, attempt.ends, choose), settings, backend, seeded=False)
        if self._model.producer_name != "netconf":
            source, layout = self._sources[0], attempt.inputs[0].layout
            shape = [length for axis, length in enumerate(source.shape) if axis != layout[0]]
            record_picture(net, shape, channels_last=layout[1] == len(source.shape) - 1)
        if len(self._classes) == attempt.ends[0].kind.features and _ends_in_softmax(net):
            label = Category(name="class", categories=tuple(map(str, self._classes)))
            net.metadata = replace(net.metadata, labels=(label,))
        gap = checking.largest_difference(net, list(zip(attempt.outputs, added, strict=True)), probes)
        net.notes = (
            *net.notes,
            Diagnostic("N628", "note", f"checked with ONNX Runtime: the largest difference is {gap:.2g}"),
        )
        return net

    def _describe(self, attempt: _Attempt) -> None:
        draft = attempt.draft
        for port in (*attempt.inputs, *attempt.outputs):
            order = [axis for axis in port.layout if axis is not None]
            if port.is_folded:
                draft.remark("N627", "note", f"`{port.name}` has DL4J's axes, where the file has a row for each step")
            elif order != sorted(order):
                message = (
                    f"`{port.name}` has DL4J's axes, which are the file's in the order {', '.join(map(str, order))}"
                )
                draft.remark("N627", "warning", message, "transpose the arrays to match")
        if self._decisions:
            draft.remark("N626", "note", f"`{self._decisions[0]}` is left out, since the probabilities give it")


def _ends_in_softmax(net: Network) -> bool:
    return [getattr(net.plan.step(name).node, "activation", None) for name in net.plan.outputs] == [
        activations.Softmax()
    ]


def _vocabularies(draft: OnnxDraft) -> dict[str, int]:
    """For each entry or input that an embedding reads, by way of vertices or not: the size of the smallest."""
    sizes: dict[str, int] = {}
    for name, entry in reversed(draft.entries.items()):
        node = entry.node
        size = (
            node.n_in
            if isinstance(node, BaseEmbedding)
            else None
            if isinstance(node, layers.Layer)
            else sizes.get(name)
        )
        if size:
            sizes |= {source: min(sizes.get(source, size), size) for source in entry.inputs or ()}
    return sizes
