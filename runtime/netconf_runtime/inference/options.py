"""Options that only some outputs have a use for. Each takes effect, or is refused."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from netconf.diagnostics import error, option
from netconf.pipeline.columns import Category, Number
from netconf.pipeline.recipe import TaskName
from netconf_runtime.data import DataSet
from netconf_runtime.data.labels import TASKS, class_names
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.inference.outputs import Meaning, meanings
from netconf_runtime.network import Network


def with_class_names(net: Network, data: DataSet, classes: Sequence[str]) -> DataSet:
    """Names the outputs where reading has not: one-hot columns, and classes that the model knows by number."""
    names = class_names(classes)
    if not names or _are_called(names, found := meanings(net, data)):
        return data
    (task, own), *others = found
    if (net.metadata.labels or net.metadata.vocabulary) and not all(name.isdigit() for name in own):
        message = f"the model has its own names for its outputs: {listed(own)}"
        raise error("N704", message, help=f"leave out {option('classes')}")
    if not others and len(own) == len(names):
        labels = (
            tuple(Number(name=name) for name in names)
            if task == "multilabel"
            else (Category(name="class", categories=names),)
        )
        data = replace(data, metadata=replace(data.metadata, labels=labels))
    if not _are_called(names, meanings(net, data)):
        message = f"{option('classes')} gives {len(names)} names, but the model gives {_described(found)}"
        raise error("N704", message, help="give a name for each class of a single output, or leave the option out")
    return data


def refuse_other_task(net: Network, data: DataSet, task: TaskName | None) -> None:
    """Training has settled the task of a model that knows its labels."""
    if not (task and net.metadata.labels):
        return
    found = meanings(net, data)
    if TASKS[task] not in {each.task for each in found} | {port.task for port in Ports.of(net.plan).outputs}:
        message = f"{option('task', task)} has no effect, since the model gives {_described(found)}"
        raise error("N704", message, help=f"leave out {option('task')}, or train a new model with it")


def refuse_idle(found: Sequence[Meaning], *, top_n: int = 1, threshold: float | None = None, roc: bool = False) -> None:
    """Refuses an option for which none of the outputs has a use."""
    uses: list[tuple[bool, str, str, Callable[[Meaning], bool]]] = [
        (top_n > 1, option("top_n"), "one class of several", lambda each: each.task == "classes"),
        (threshold is not None, option("threshold"), "a yes or a no", _says_yes_or_no),
        (roc, option("roc"), "probabilities", lambda each: each.task != "values"),
    ]
    for is_given, name, needs, applies in uses:
        if is_given and not any(map(applies, found)):
            message = f"{name} is for an output that gives {needs}, but the model gives {_described(found)}"
            raise error("N704", message, help=f"leave out {name}")


def _says_yes_or_no(meaning: Meaning) -> bool:
    return meaning.task == "multilabel" or (meaning.task == "classes" and len(meaning.names) == 2)


def _are_called(names: tuple[str, ...], found: Sequence[Meaning]) -> bool:
    """Whether an output's classes have these names, apart from those that the data never used."""
    return any(
        tuple(own[: len(names)]) == names and all(name.startswith("unused_") for name in own[len(names) :])
        for _, own in found
    )


def _described(found: Sequence[Meaning]) -> str:
    kinds = {"classes": "one of {} classes", "multilabel": "{} answers of yes or no", "values": "numbers"}
    return " and ".join(kinds[task].format(len(names)) for task, names in found)
