"""The sections `data:` and `training:` of the short form. Their fields are also the options of `fit`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, FiniteFloat, NonNegativeInt, PositiveInt

from netconf.pipeline.columns import Column, Name, one_of
from netconf.pipeline.pictures import ChannelOrder, PixelScale, Resizing
from netconf.schema import Schema, setting
from netconf.schema.field_names import read_fields

Columns = Annotated[str | int | tuple[str | int, ...], one_of("a column's name or number, or a list of them")]
TaskName = Literal["classification", "multilabel", "regression"]
Seasons = Annotated[
    tuple[Annotated[int, Field(ge=2, le=10**6)], ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, int) else value),
    Field(max_length=4),
]
Weight = Annotated[FiniteFloat, Field(ge=0)]
ClassWeight = Annotated[
    Literal["balanced"] | dict[Name, Weight], one_of("balanced, or a weight for each class by name")
]


class Section(Schema):
    def over(self, other: Schema | None) -> Self:
        """These settings, and the other's wherever these have their defaults."""
        fields = self.__pydantic_fields__
        taken = {name: value for name, value in (vars(other) if other else {}).items() if name in fields}
        return self.model_copy(
            update={name: value for name, value in taken.items() if getattr(self, name) == fields[name].default}
        )


class DataSection(Section):
    """A column is a name, a number from 0, a negative number from the end, a range `a..b`, or a list with commas."""

    model_config = ConfigDict(title="`data`")

    label: Columns = setting((), "The columns to predict.")
    task: TaskName | None = setting(None, "What the labels are. By default, what the output layer gives.")
    classes: tuple[Name, ...] = setting((), "The class names, in the order of the outputs.")
    features: Columns = setting((), "The input columns. By default, all that have no other use.")
    ignore: Columns = setting((), "Columns to leave out.")
    categorical: Columns = setting((), "Columns whose values are names, though they look like numbers.")
    sample_weight: Name | None = setting(None, "The column that says how much each row counts in training.")
    header: bool | None = setting(None, "Whether the first row holds names.")
    decimal_comma: bool = setting(False, "Read 1,234 as 1.234.")
    encoding: str | None = setting(None, "Of text files that are not UTF-8, such as cp1252 or utf-16.")
    day_first: bool | None = setting(None, "Whether 01/02/2024 is in February. By default, as other dates show.")
    sequence_id: Name | None = setting(None, "The column that says which sequence a row belongs to.")
    order_by: Name | None = setting(None, "The column of numbers or dates by which steps are sorted.")
    every: Name | None = setting(None, "The time between two rows of a series, such as month or 15 minutes.")
    ahead: Annotated[PositiveInt, Field(le=10**6)] | None = setting(None, "The steps to forecast.")
    seasons: Seasons | None = setting(None, "The steps in each season of a series. By default, from the calendar.")
    known_ahead: Columns = setting((), "The columns whose future values a forecast is given.")
    window: int | None = setting(None, "The steps in an example of a series or a text.")
    per_sequence: bool | None = setting(None, "Only the last step's label counts. By default, if labels are constant.")
    align: Literal["start", "end"] | None = setting(None, "Where features and labels of unequal length meet.")
    channels_last: bool = setting(False, "Arrays, and pictures in one row, have their features last.")
    picture_size: str | int | tuple[int, ...] | None = setting(None, "The height and width: 48x64, or 48 for a square.")
    channel_order: ChannelOrder | None = setting(None, "The channels of pictures.")
    resizing: Resizing | None = setting(None, "How pictures are resized.")
    pixel_scale: PixelScale | None = setting(None, "The range of pixels, for a model that has no normalizer.")
    text: bool = setting(False, "The files are plain text, to be read character by character.")
    characters: str | None = setting(None, "The vocabulary of a text, in the order of the inputs.")
    columns: dict[Name, Column] = setting({}, "What is done with each column. Others are treated as `init` would.")


class TrainingSection(Section):
    model_config = ConfigDict(title="`training`")

    epochs: NonNegativeInt | None = setting(None, "Passes over the data. By default, as long as held-out data gains.")
    batch_size: PositiveInt | None = setting(None, "Examples in one update.")
    validation: Annotated[float, Field(gt=0, lt=1)] | None = setting(None, "The share of the data to hold out.")
    patience: PositiveInt | None = setting(None, "Stop after this many epochs with no gain in validation.")
    keep: Literal["last", "best"] | None = setting(None, "The model to write. With `patience`, by default the best.")
    normalize: Literal["standardize", "minmax", "image", "none"] | None = setting(None, "DL4J's normalizer to fit.")
    class_weight: ClassWeight | None = setting(None, "How much each class counts.")
    shuffle: bool | None = setting(None, "Take the examples in a new order in each epoch.")
    seed: int | None = setting(None, "For the order and the split. By default, the network's.")


def _as_written(section: type[Section]) -> BeforeValidator:
    return BeforeValidator(lambda value: read_fields(section, value) if isinstance(value, dict) else value)


class Recipe(Schema):
    """All that a run needs besides its network and its files."""

    data: Annotated[DataSection | None, _as_written(DataSection)] = setting(None, "How the data is read and prepared.")
    training: Annotated[TrainingSection | None, _as_written(TrainingSection)] = setting(None, "How to train.")
