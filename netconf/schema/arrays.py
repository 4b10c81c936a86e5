"""A small array written inside a configuration, such as a loss's class weights."""

from typing import Any, Self

from pydantic import model_validator

from netconf.schema.base import Schema, setting


class Array(Schema):
    """A list of numbers stands for a row, and a list of lists for a matrix."""

    leading_keys = ("dataType", "shape", "data")

    data_type: str = setting("DOUBLE", "The type of the numbers.")
    shape: tuple[int, ...] = setting(..., "The length of each axis.")
    data: tuple[float, ...] = setting(..., "The numbers, row by row.")

    @model_validator(mode="before")
    @classmethod
    def _from_rows(cls, rows: Any) -> Any:
        if not isinstance(rows, list | tuple):
            return rows
        if not rows or not all(isinstance(row, list | tuple) for row in rows):
            rows = [rows]
        return {"shape": (len(rows), len(rows[0])), "data": [number for row in rows for number in row]}

    @property
    def rows(self) -> list[list[float]]:
        width = max([*self.shape[-1:], 1])
        return [list(self.data[start : start + width]) for start in range(0, len(self.data), width)]

    @classmethod
    def of(cls, rows: list[float] | list[list[float]]) -> Self:
        return cls.model_validate(rows)
