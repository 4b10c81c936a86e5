"""How much an output depends on each column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netconf_runtime.evaluation.rows import number, text_table


@dataclass(frozen=True)
class Importance:
    """For each column, the rise of an output's error in each of several shuffles."""

    metric: str
    rises: dict[str, list[float]]

    def report(self) -> dict[str, Any]:
        """The most important column comes first."""
        columns = [
            {"name": name, "rise": number(np.mean(rises)), "deviation": number(np.std(rises))}
            for name, rises in sorted(self.rises.items(), key=lambda item: -np.mean(item[1]))
        ]
        return {"metric": self.metric, "columns": columns}

    def __str__(self) -> str:
        rows = (list(column.values()) for column in self.report()["columns"])
        return text_table([["shuffled column", f"rise in {self.metric}", "deviation"], *rows], ".4g")


class WithImportance:
    """An evaluation, which shows the columns' importance after its own figures if that was measured."""

    importance: Importance | None = None

    def _report(self) -> dict[str, Any]:
        raise NotImplementedError

    def _text(self) -> str:
        raise NotImplementedError

    def report(self) -> dict[str, Any]:
        return self._report() | ({"importance": self.importance.report()} if self.importance else {})

    def __str__(self) -> str:
        return self._text() + (f"\n\n{self.importance}" if self.importance else "")
