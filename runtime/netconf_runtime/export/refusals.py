"""What a format cannot express. An exporter goes on after a fault, so that one message names all of them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from netconf.diagnostics import Diagnostic, raise_errors
from netconf.plan import Step
from netconf_runtime.unsupported import Unsupported


class Refusals:
    def __init__(self, target: str) -> None:
        self._target = target
        self._faults: list[Diagnostic] = []

    def at(self, step: Step) -> AbstractContextManager[None]:
        """Ends the block at Unsupported, and remembers it against this step."""
        return self._against(step.label, step.path)

    def at_normalizer(self, name: str) -> AbstractContextManager[None]:
        return self._against(f"the normalizer of `{name}`", ())

    @contextmanager
    def _against(self, label: str, path: tuple[str | int, ...]) -> Iterator[None]:
        try:
            yield
        except Unsupported as fault:
            message = f"cannot export to {self._target}: {label} {fault.problem}"
            remedy = fault.help or "replace the layer, or export to another format"
            self._faults.append(Diagnostic("N323", "error", message, path, help=remedy))

    def raise_any(self) -> None:
        raise_errors(self._faults)
