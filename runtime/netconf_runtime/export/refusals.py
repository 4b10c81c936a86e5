"""What a format cannot express. An exporter goes on after a fault, so that one message names all of them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from netconf.diagnostics import Diagnostic, raise_errors
from netconf.plan import Step


class Inexpressible(Exception):
    """`problem` follows the layer's label, as in "layer 2 pools by a p-norm"."""

    def __init__(self, problem: str, help: str = "replace the layer, or export to another format") -> None:
        super().__init__(problem)
        self.problem, self.help = problem, help


class Refusals:
    def __init__(self, target: str) -> None:
        self._target = target
        self._faults: list[Diagnostic] = []

    def at(self, step: Step) -> AbstractContextManager[None]:
        """Ends the block at an Inexpressible, and remembers it against this step."""
        return self._against(step.label, step.path)

    def at_normalizer(self, name: str) -> AbstractContextManager[None]:
        return self._against(f"the normalizer of `{name}`", ())

    @contextmanager
    def _against(self, label: str, path: tuple[str | int, ...]) -> Iterator[None]:
        try:
            yield
        except Inexpressible as fault:
            message = f"cannot export to {self._target}: {label} {fault.problem}"
            self._faults.append(Diagnostic("N323", "error", message, path, help=fault.help))

    def raise_any(self) -> None:
        raise_errors(self._faults)
