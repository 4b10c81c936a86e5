"""The refusal of a layer that the other side of an import or an export cannot compute."""

from netconf.diagnostics import wording


def state_shape() -> str:
    example = wording(python="input_shapes=[(1, 28, 28)]", command="--shape 1,28,28")
    return f"state the shape of one example, as in `{example}`"


class Unsupported(Exception):
    """`problem` follows the layer's name, as in "layer 2 pools by a p-norm". The catcher has a default `help`."""

    def __init__(self, problem: str, help: str | None = None) -> None:
        super().__init__(problem)
        self.problem, self.help = problem, help
