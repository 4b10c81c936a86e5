"""What chains and graphs share: the settings of the whole network, and the methods that users call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, TypeVar

from pydantic import PrivateAttr

from netconf.diagnostics import raise_errors
from netconf.layers.base import Layer
from netconf.layers.configuration import REPEATED, Method, NeuralNetConfiguration, Progress
from netconf.network.links import Link
from netconf.network.soundness import unsound
from netconf.schema import setting
from netconf.shapes import InputType

if TYPE_CHECKING:
    from netconf.pipeline.recipe import Recipe

WorkspaceMode = Literal["NONE", "ENABLED", "SINGLE", "SEPARATE"]
OrderOfUpdate = Literal["1.0.0-M2.1", "1.0.0-beta3", "1.0.0-beta2"]
ORDER_KEY = "netconfUpdateOrder"


class NetworkSettings(Progress):
    backprop_type: Literal["Standard", "TruncatedBPTT"] = setting("Standard", "Whether sequences train in windows.")
    tbptt_fwd_length: int = setting(20, "The steps in a window of truncated BPTT.")
    tbptt_back_length: int = setting(20, "Has no effect: the gradient goes back through the whole window.")
    validate_output_layer_config: bool = setting(True, "Refuse activations that do not suit their loss.")
    training_workspace_mode: WorkspaceMode | None = setting("ENABLED", "DL4J's reuse of memory in training.")
    inference_workspace_mode: WorkspaceMode | None = setting("ENABLED", "DL4J's reuse of memory in inference.")
    update_order: OrderOfUpdate = setting(
        "1.0.0-M2.1", "The release whose order of steps an update follows. DL4J passes over it.", ORDER_KEY
    )


Edited = TypeVar("Edited", bound="Configuration")


class Operations(Protocol):
    """What a configuration's methods need from the packages above this one. `netconf.operations` implements it."""

    def with_layer(self, config: Edited, which: int | str, changes: dict[str, Any]) -> Edited: ...
    def summary(self, config: "Configuration") -> Any: ...
    def dumps(self, config: "Configuration", syntax: str, release: str | None) -> str: ...
    def dumps_short(self, config: "Configuration") -> str: ...


class Configuration(NetworkSettings):
    """A whole network."""

    operations: ClassVar[Operations]  # set when `netconf` is imported

    _origin: Any = PrivateAttr(None)
    _input_types: tuple[InputType, ...] | None = PrivateAttr(None)
    _recipe: "Recipe | None" = PrivateAttr(None)

    @property
    def origin(self) -> Any:
        """Where the configuration was read from, or None. It places messages and styles text, and changes no result."""
        return self._origin

    def with_origin(self, origin: object) -> Self:
        copy = self.model_copy()
        copy._origin = origin
        return copy

    @property
    def input_types(self) -> tuple[InputType, ...] | None:
        """The input types that the builder was given. DL4J's files lack them, so equality ignores them."""
        return self._input_types

    def with_input_types(self, input_types: Sequence[InputType] | None) -> Self:
        copy = self.model_copy()
        copy._input_types = tuple(input_types) if input_types else None
        return copy

    @property
    def recipe(self) -> "Recipe | None":
        """The short form's `data` and `training`. DL4J's files lack them, so equality ignores them."""
        return self._recipe

    def with_recipe(self, recipe: "Recipe | None") -> Self:
        copy = self.model_copy()
        copy._recipe = None if recipe is None or recipe.is_default else recipe
        return copy

    def to_data(self) -> dict[str, Any]:
        data = super().to_data()
        order = data.pop(ORDER_KEY)
        return data if order == "1.0.0-M2.1" else data | {ORDER_KEY: order}

    def replace(self, /, **changes: Any) -> Self:
        """A validated copy with some fields changed. Settings that DL4J repeats for each layer change there too."""
        repeated = {name: changes[name] for name in REPEATED if name in changes}
        own = {name: value for name, value in changes.items() if name not in Method.__pydantic_fields__}
        edited = super().replace(**own).with_origin(self.origin).with_recipe(self.recipe)
        if own.keys() <= NetworkSettings.__pydantic_fields__.keys():
            edited = edited.with_input_types(self.input_types)
        if not repeated:
            return edited
        return edited.replace(**edited._with_each_conf(**repeated)).with_input_types(edited.input_types)

    def _with_each_conf(self, **changes: Any) -> dict[str, Any]:
        """The fields that hold NeuralNetConfigurations, with these changes made in each."""
        raise NotImplementedError

    def with_layer(self, which: int | str, /, **changes: Any) -> Self:
        """A copy with fields of one layer, by index or name, changed, and the sizes after it refitted.

        Raises NetconfError if that gives the network a new error.
        """
        return self.operations.with_layer(self, which, changes)

    @property
    def parameter_count(self) -> int:
        """The number of parameters that the layers state, whether or not their shapes fit. An unknown class raises."""
        links = self.links()
        raise_errors([fault for link in links for fault in unsound(link)])
        return sum(param.size for link in links for param in link.specs())

    def summary(self) -> Any:
        """A `netconf.summary.Summary` of the layers, their shapes and parameters, to print or show in a notebook."""
        return self.operations.summary(self)

    def _repr_html_(self) -> str:
        return str(self.summary()._repr_html_())

    def to_short(self) -> str:
        """The short form, as YAML. It loads as an equal configuration."""
        return self.operations.dumps_short(self)

    def to_json(self, release: str | None = None) -> str:
        """DL4J's JSON, for `release` or else the release that this was read from."""
        return self.operations.dumps(self, "json", release)

    def to_yaml(self, release: str | None = None) -> str:
        """DL4J's tagged YAML, for `release` or else the release that this was read from."""
        return self.operations.dumps(self, "yaml", release)

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The layers, in the order in which they were declared."""
        raise NotImplementedError

    @property
    def settings(self) -> NeuralNetConfiguration:
        """The entry from which DL4J takes the seed and the method of training."""
        raise NotImplementedError

    @property
    def input_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def output_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def links(self) -> list[Link]:
        """Every layer, vertex and preprocessor, in the order of DL4J's parameters. Faulty wiring raises."""
        raise NotImplementedError
