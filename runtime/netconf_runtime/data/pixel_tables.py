"""Tables that hold the pixels of one picture in each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from netconf.diagnostics import error
from netconf.pipeline.columns import Column
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.pictures import how_to_state_size, stated_picture
from netconf_runtime.data.sources import DataSource, ExampleBlock
from netconf_runtime.data.storage import Array
from netconf_runtime.data.table_reader import TableReader
from netconf_runtime.data.tabular import read_table


@dataclass(frozen=True, eq=False)
class ChannelsFirst:
    """Another source's pictures, with their channels moved from the last axis to DL4J's."""

    source: DataSource
    columns: Sequence[Column] = ()

    @property
    def example_bytes(self) -> int:
        return self.source.example_bytes

    def take(self, rows: Array) -> ExampleBlock:
        return ExampleBlock(self.source.take(rows).values.transpose(0, 3, 1, 2))


def holds_pixels(reader: TableReader) -> bool:
    port, *others = reader.ports.inputs
    return not others and (len(port.extent) == 2 or bool(reader.options.pixel_scale))


def read_pixel_table(reader: TableReader) -> DataSet:
    """Read each row as a picture of the size that the model or the options state."""
    ports, (port,) = reader.ports, reader.ports.inputs
    picture = stated_picture(port, reader.options, reader.known)
    if port.extent and not (picture.size and ports.take_pictures(picture.size)):
        message = "the height and width of the picture in each row are not known, or do not fit the network"
        raise error("N517", message, help=how_to_state_size(), location=reader.table.location)
    moves_channels = bool(port.extent) and picture.channels_last and not port.channels_last
    if port.extent and picture.size:
        port = replace(port, extent=picture.size, channels_last=port.channels_last or moves_channels)
    data = read_table(replace(reader, ports=replace(ports, inputs=(port,))))
    inputs = [ChannelsFirst(data.inputs[0])] if moves_channels else data.inputs
    return replace(data, inputs=inputs, metadata=replace(data.metadata, picture=picture))
