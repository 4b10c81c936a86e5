"""What a user may say about how data is to be read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from netconf.diagnostics import Diagnostic, UsageError, option
from netconf.formats.binding import explain
from netconf.pipeline.recipe import Columns as Columns
from netconf.pipeline.recipe import DataSection, Section
from netconf.schema import setting
from netconf.schema.field_names import read_fields
from netconf_runtime.archive.metadata import DataLayout

Settings = TypeVar("Settings", bound=Section)


class DataOptions(DataSection):
    """A recipe's `data`, and what belongs to one reading alone."""

    model_config = DataSection.model_config | {"title": "reading data"}

    stream: bool | None = setting(None, "Keep the data on disk. By default, above 256 MiB.")
    datavec: str | Path | None = setting(None, "A TransformProcess or a Schema, for a model that has no pipeline.")
    carry: Columns = setting((), "Columns to copy to the predictions.")
    weights: Any = setting(None, "A `sample_weight` that is an array, and no column.")
    resizes: bool = setting(False, "The network's input will be given the size that the columns need.")
    deferred: bool = setting(False, "Another reading checks the data, so it is read only where it is used.")

    @classmethod
    def given(cls, options: Mapping[str, Any]) -> Self:
        if not isinstance(weights := options.get("sample_weight"), str | int | None):
            options = {**options, "sample_weight": None, "weights": weights}
        return checked_options(cls, options)

    def completed_by(self, layout: DataLayout | None) -> Self:
        """With what a model remembers of its training data, where these options say nothing."""
        if layout is None:
            return self
        names: tuple[str, ...] = ("sequence_id", "order_by", "window", "per_sequence", "channels_last")
        names += ("day_first", "every", "ahead", "seasons", "known_ahead")
        return self.over(DataSection.model_construct(**{name: getattr(layout, name) for name in names}))


def checked_options(section: type[Settings], options: Mapping[str, Any]) -> Settings:
    """From keywords, of which any may be None to say nothing."""
    try:
        return read_fields(section, {name: value for name, value in options.items() if value is not None})
    except ValidationError as failure:
        faults = map(explain, failure.errors())
        raise UsageError(
            *(
                Diagnostic("N512", "error", f"{option(str(each.path[0]))} is wrong: {each.message}", help=each.help)
                for each in faults
            )
        ) from None
