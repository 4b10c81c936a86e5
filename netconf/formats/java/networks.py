"""From the calls on the builder of a chain or a graph to a configuration."""

from dataclasses import replace
from typing import Any

from netconf.builder import renamed
from netconf.builder.assembly import Entry
from netconf.builder.editing import replace_at
from netconf.builder.settings import Settings
from netconf.formats.java.inference import assembled
from netconf.formats.java.inheritance import PENALTIES, finished
from netconf.formats.java.objects import Draft, Objects
from netconf.formats.java.values import ESCAPED, ON_LAYER, Call
from netconf.formats.java.wiring import ADDING, Added, Network
from netconf.formats.order import order_of
from netconf.formats.releases import Release
from netconf.layers.base import Layer
from netconf.network import Configuration
from netconf.preprocessors import Preprocessor
from netconf.shapes import InputType
from netconf.updaters import AdaGrad
from netconf.vertices.base import Vertex

MAX_ENTRIES = 2000
# These are read elsewhere, or only turn off checks of DL4J's own.
_HANDLED = ("build", "overrideNinUponBuild", ON_LAYER, "validateTbpttConfig", "allowDisconnected", "allowNoOutput")
_SETTINGS = (
    *("backpropType", "tBPTTLength", "tBPTTForwardLength", "tBPTTBackwardLength", "validateOutputLayerConfig"),
    *("trainingWorkspaceMode", "inferenceWorkspaceMode", "cacheMode", "dataType", ESCAPED),
)


class Translation(Objects):
    """`drafts` has each layer's and, under None, the network's, for the places of later diagnostics."""

    drafts: dict[str | None, Draft]

    def configuration(self, network: Network) -> Configuration | None:
        """None after a fault, or if a value is unknown."""
        if len(network.entries) > MAX_ENTRIES:
            message = f"the network has {len(network.entries):,} layers"
            self.fail("N107", network.made.node, message, f"the limit is {MAX_ENTRIES:,}")
            return None
        shared = self._shared(network)
        self.drafts = {None: shared}
        settings = self.build(replace(shared, fields={k: v for k, v in shared.fields.items() if k not in PENALTIES}))
        is_known = self.is_known((network.made, network.settings))
        if is_known and (fault := network.wiring_fault()):
            self.fail("N128", network.made.node, *fault)
        for key in network.preprocessors.keys() - network.entries.keys() if is_known else ():
            self.warn(network.preprocessors[key].node, f"there is no layer {key} for this preprocessor", "correct that")
        entries = {key: self._entry(key, network, shared) for key in network.keys}
        types = [self._of_family(InputType, each) for each in network.input_types]
        if not is_known or any(each.severity == "error" for each in self.problems):
            return None
        return self._after_setters(assembled(network, settings, entries, types, self), network)

    def _shared(self, network: Network) -> Draft:
        """The settings of the whole network."""
        shared = self.draft(network.settings, network.made.node) or Draft(Settings, network.made.node)
        shared.fields["update_order"] = order_of(self.release)
        if self.release <= Release.V0_9:
            shared.fields = {"training_workspace_mode": "NONE", "inference_workspace_mode": "SEPARATE"} | shared.fields
        for call in network.others:
            if call.name in ("backprop", "pretrain"):
                self.has(call, Release.BETA3)
            elif call.name in _SETTINGS or call.name.startswith("set"):
                self.apply(shared, call)
            elif call.name not in _HANDLED and self.is_known(call.args):
                self._refuse(call, network)
        for name in ("updater", "bias_updater"):
            if isinstance(updater := shared.fields.get(name), AdaGrad) and updater.learning_rate_schedule:
                shared.fields[name] = updater.replace(learning_rate=updater.learning_rate, learning_rate_schedule=None)
                self.warn(shared.places[name], "DL4J's layers inherit no schedule of AdaGrad", "set it on each layer")
        if (repeats := shared.former.get("numIterations", 1)) != 1:
            message = f"DL4J made {repeats} updates on each batch, by `iterations`; netconf makes one"
            remedy = f"train for {repeats} times as many epochs"
            self.problems.append(shared.places["numIterations"].diagnostic("N304", message, remedy, "warning"))
        changed = [call for call in network.made.calls if call.name in ADDING and call.settings != network.settings]
        if changed:
            remedy = "make all calls on the network's builder before the first layer, or on the layers themselves"
            self.fail("N126", changed[0].node, "the network's settings change between its layers", remedy)
        return shared

    def _refuse(self, call: Call, network: Network) -> None:
        if not network.is_chain and call.name in ADDING and call.args and str(call.args[0]) in network.entries:
            return self.fail("N128", call.node, f"the graph already has a vertex `{call.args[0]}`", "rename one")
        kind = "list" if network.is_chain else "graph"
        remedy = f"check its name and arguments; a setting for all layers goes before `.{network.made.kind}()`"
        return self.fail("N124", call.node, f"the builder of a {kind} has no such call `{call.name}`", remedy)

    def _of_family(self, family: Any, added: Added) -> Any:
        built = self.build(self.draft(added.made, added.node))
        if built is not None and not isinstance(built, family):
            self.fail("N124", added.node, f"`{added.node.text}` is given no {family.family_name()}", "give it one")
        return built

    def _entry(self, key: Any, network: Network, shared: Draft) -> Entry:
        added, before = network.entries[key], network.preprocessors.get(key)
        preprocessor: Any = self._of_family(Preprocessor, before) if before else "auto"
        node: Any = None
        if draft := self.draft(added.made, added.node):
            self.drafts[str(key)] = draft
            draft.places |= {"inputs": added.node} | ({"preprocessor": before.node} if before else {})
            if issubclass(draft.schema, Layer):
                node = finished(draft, shared, self)
            elif issubclass(draft.schema, Vertex) and not network.is_chain:
                if "regularization" in draft.schema.__pydantic_fields__:
                    draft.fields |= {name: shared.fields[name] for name in PENALTIES if name in shared.fields}
                node = self.build(draft)
            else:
                self.fail("N124", added.node, f"`{added.node.text}` is given no layer", "give it one")
        return Entry(node, None if network.is_chain else added.inputs, preprocessor, conf={"variables": ()})

    def _after_setters(self, config: Configuration, network: Network) -> Configuration:
        """With the calls on the finished layers. A size that is then not the stated one gets a warning."""
        for index, setter in network.arguments(ON_LAYER):
            if index not in network.keys:
                self.fail("N128", setter.node, f"there is no layer {index}", "correct the index")
                continue
            layer = config.layers[int(index)]
            self.apply(draft := Draft(type(layer), setter.node, dict(vars(layer))), setter)
            changed = self.build(draft) or layer
            changed = renamed(changed, vars(changed)["name"]) if setter.name == "setLayerName" else changed
            config = replace_at(config, ("confs", index, "layer"), changed).with_input_types(config.input_types)
        drafts = [draft for key in network.keys if issubclass((draft := self.drafts[str(key)]).schema, Layer)]
        for draft, layer in zip(drafts, config.layers, strict=True):
            stated, size = draft.fields.get("n_in"), vars(layer).get("n_in")
            if stated and stated != size:
                self.warn(draft.places["n_in"], f"DL4J replaces this size, {stated}, with {size}", "remove `nIn`")
        return config
