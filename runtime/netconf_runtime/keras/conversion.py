"""What import and export share: telling the user how the two models differ."""

from netconf.diagnostics import Diagnostic, Severity, once_each


class Conversion:
    def __init__(self) -> None:
        self._notes: dict[Diagnostic, None] = {}

    @property
    def notes(self) -> tuple[Diagnostic, ...]:
        return tuple(once_each(self._notes))

    def remark(self, code: str, severity: Severity, message: str, help: str | None = None) -> None:
        self._notes[Diagnostic(code, severity, message, help=help)] = None

    def trains_differently(self, message: str) -> None:
        self.remark("N810", "warning", f"predictions are the same, but training differs: {message}")
