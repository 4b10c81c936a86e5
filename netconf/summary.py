"""A network at a glance: its layers, shapes, parameters, memory and data, as text, HTML or a Mermaid diagram."""

import html
import re
from dataclasses import dataclass
from typing import Self

from netconf.layers.base import Layer
from netconf.layers.params import ParamSpec
from netconf.network import Configuration, Link, MultiLayerConfiguration, Node
from netconf.network.soundness import unsound
from netconf.pipeline.summary import DataSummary
from netconf.plan.inference import infer
from netconf.schema.tagged import Unknown
from netconf.shapes import InputType, product, show

_BYTES = {"DOUBLE": 8, "FLOAT": 4, "HALF": 2, "BFLOAT16": 2}
_HEADINGS = ("Name", "Type", "From", "Output", "Parameters", "Arrays")


@dataclass(frozen=True)
class Row:
    name: str
    kind: str
    inputs: tuple[str, ...]
    # None where a fault leaves it unknown.
    output: InputType | None
    arrays: dict[str, tuple[int, ...]]
    parameters: int

    @property
    def shape(self) -> str:
        return show(self.output.shape) if self.output else "?"


@dataclass(frozen=True)
class Summary:
    """Shapes are those of one example, in DL4J's order of axes. `?` is a length that the configuration leaves open."""

    rows: tuple[Row, ...]
    is_graph: bool
    data_type: str
    parameters: int
    trainable: int
    updater_state: int
    data: DataSummary

    @classmethod
    def of(cls, config: Configuration) -> Self:
        """A network whose shapes do not fit still has a summary. A graph that is miswired raises NetconfError."""
        links = config.links()
        types = infer(links, config.input_names, config.input_types).types
        inputs = (Row(name, "input", (), types.get(name), {}, 0) for name in config.input_names)
        specs = {link.name: () if any(unsound(link)) else link.specs() for link in links}
        params = [param for each in specs.values() for param in each]
        return cls(
            rows=(*inputs, *(_row(link, types.get(link.name), specs[link.name]) for link in links)),
            is_graph=not isinstance(config, MultiLayerConfiguration),
            data_type=config.data_type,
            parameters=sum(param.size for param in params),
            trainable=sum(param.size for param in params if not param.frozen and param.role != "statistic"),
            updater_state=sum(param.size * param.updater.slots for param in params),
            data=DataSummary.of(config.recipe),
        )

    @property
    def memory(self) -> dict[str, int]:
        """Bytes. Activations are for one example, and count an open length as 1."""
        shapes = (row.output.shape for row in self.rows if row.output)
        values = {
            "parameters": self.parameters,
            "gradients": self.parameters,
            "updater_state": self.updater_state,
            "activations": sum(product(length or 1 for length in shape) or 0 for shape in shapes),
        }
        return {name: count * _BYTES[self.data_type] for name, count in values.items()}

    def to_data(self) -> dict[str, object]:
        layers = [
            {
                "name": row.name,
                "type": row.kind,
                "inputs": row.inputs,
                "output": row.output and row.output.shape,
                "parameters": row.parameters,
                "arrays": row.arrays,
            }
            for row in self.rows
        ]
        totals = {"parameters": self.parameters, "trainable": self.trainable, "bytes": self.memory}
        return {"layers": layers, **totals, **self.data.to_data()}

    def __str__(self) -> str:
        blocks = _aligned(self._table()), self._totals(), _aligned(self.data.table()), self.data.lines()
        return "\n\n".join("\n".join(map(_printable, lines)) for lines in blocks if lines)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return _html(self._table(), self._totals()) + _html(self.data.table(), self.data.lines())

    def mermaid(self) -> str:
        ids = {row.name: f"n{index}" for index, row in enumerate(self.rows)}
        shapes = {row.name: row.shape for row in self.rows}
        lines = ["flowchart TD"]
        for row in self.rows:
            label = [row.name, row.kind] if row.inputs else [row.name]
            label += [f"{row.parameters:,} parameters"] if row.parameters else []
            lines.append(f'    {ids[row.name]}["{"<br/>".join(map(_mermaid_text, label))}"]')
            lines += [f'    {ids[source]} -->|"{shapes[source]}"| {ids[row.name]}' for source in row.inputs]
        return "\n".join(lines)

    def _table(self) -> list[list[str]]:
        rows = [_HEADINGS] + [
            (
                _printable(row.name),
                _printable(row.kind),
                _printable(", ".join(row.inputs)),
                row.shape,
                f"{row.parameters:,}" if row.parameters else "",
                ", ".join(f"{name} {'x'.join(map(str, shape))}" for name, shape in row.arrays.items()),
            )
            for row in self.rows
        ]
        return [
            [cell for heading, cell in zip(_HEADINGS, row, strict=True) if self.is_graph or heading != "From"]
            for row in rows
        ]

    def _totals(self) -> list[str]:
        memory = self.memory
        trainable = "" if self.trainable == self.parameters else f" ({self.trainable:,} trainable)"
        is_open = any(row.output and None in row.output.shape for row in self.rows)
        for_training = memory["parameters"] + memory["gradients"] + memory["updater_state"]
        return [
            f"Parameters: {self.parameters:,}{trainable}",
            f"Memory ({self.data_type}): {_size(memory['parameters'])} of parameters, "
            f"{_size(for_training)} with gradients and updater state",
            f"Activations: {_size(memory['activations'])} an example" + (", with each ? as 1" if is_open else ""),
        ]


def _aligned(table: list[list[str]]) -> list[str]:
    columns = list(zip(*table, strict=True))
    widths = [max(map(len, column)) for column in columns]
    aligners = [str.rjust if column[0] == "Parameters" else str.ljust for column in columns]
    return [
        "  ".join(align(cell, width) for cell, width, align in zip(cells, widths, aligners, strict=True)).rstrip()
        for cells in table
    ]


def _html(table: list[list[str]], lines: list[str]) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row(cells, "td") for cells in table[1:])
    shown = f"<table><thead>{row(table[0], 'th')}</thead><tbody>{body}</tbody></table>" if table else ""
    return shown + f"<p>{'<br>'.join(map(html.escape, lines))}</p>" * bool(lines)


def _row(link: Link, output: InputType | None, params: tuple[ParamSpec, ...]) -> Row:
    arrays = {param.name: param.shape for param in params}
    return Row(link.name, _kind(link.node), link.inputs, output, arrays, sum(param.size for param in params))


def _kind(node: Node) -> str:
    if isinstance(node, Unknown):
        return node.class_name
    inner = next(iter(node.inner_layers().values()), None) if isinstance(node, Layer) else None
    return f"{type(node).__name__}({_kind(inner)})" if inner else type(node).__name__


def _size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.0f} TB"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _mermaid_text(text: str) -> str:
    """With entity codes for all that Mermaid might take for syntax or markup."""
    return re.sub(r"[^\w ,./()-]", lambda match: f"#{ord(match[0])};", text)
