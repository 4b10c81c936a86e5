"""The wiring of a graph: its faults, and the order in which DL4J lays out its parameters."""

import graphlib
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence

from netconf.diagnostics import Diagnostic
from netconf.diagnostics.spelling import nearest
from netconf.network.hashing import in_hash_order

Sources = Mapping[str, Sequence[str]]
# A search for the nearest name reads every name, so only the first few faults get one.
_GUESSES = 10


def miswirings(inputs: Sequence[str], sources: Sources, outputs: Sequence[str]) -> Iterator[Diagnostic]:
    for key, names in (("networkInputs", inputs), ("networkOutputs", outputs)):
        if not names:
            yield Diagnostic("N207", "error", f"`{key}` is empty", (key,), help="name at least one")
    for name, count in Counter([*inputs, *sources]).items():
        if count > 1:
            message = f"the name `{name}` is used twice"
            yield Diagnostic("N208", "error", message, ("networkInputs",), help="give each input and vertex its own")
    for name in (name for name in sources if not sources[name]):
        message = f"vertex `{name}` has no inputs"
        yield Diagnostic("N206", "error", message, ("vertices", name), help="list them in `vertexInputs`")
    yield from _dangling(inputs, sources, outputs)
    try:
        graphlib.TopologicalSorter(sources).prepare()
    except graphlib.CycleError as failure:
        cycle = failure.args[1]
        message = f"the graph has a cycle: {' -> '.join(cycle)}"
        remedy = "remove one of these connections; a recurrent layer carries state through time"
        yield Diagnostic("N209", "error", message, ("vertexInputs", cycle[1]), help=remedy)


def _dangling(inputs: Sequence[str], sources: Sources, outputs: Sequence[str]) -> Iterator[Diagnostic]:
    known = dict.fromkeys([*inputs, *sources])
    faults = [
        (f"vertex `{name}` reads `{source}`, which is no input or vertex", ("vertexInputs", name, index), source)
        for name in sources
        for index, source in enumerate(sources[name])
        if source not in known
    ] + [
        (f"the output `{name}` is no vertex", ("networkOutputs", index), name)
        for index, name in enumerate(outputs)
        if name not in sources
    ]
    for count, (message, path, name) in enumerate(faults):
        guess = nearest(name, known) if count < _GUESSES and name not in known else None
        remedy = f"did you mean `{guess}`?" if guess else "correct the name, or add the vertex"
        yield Diagnostic("N208", "error", message, path, help=remedy)


def is_wired(inputs: Sequence[str], sources: Sources) -> bool:
    """Whether the vertices can be put in order."""
    return not any(miswirings(inputs, sources, list(sources)))


def building_order(inputs: Sequence[str], sources: Sources) -> list[str]:
    """The vertices in topological order or, where the wiring is faulty, as they were declared."""
    return topological_order(inputs, sources) if is_wired(inputs, sources) else list(sources)


def topological_order(inputs: Sequence[str], sources: Sources, stored: Sequence[str] | None = None) -> list[str]:
    """The vertices of a sound graph: in the stored order if that still fits, and else in the one DL4J would find."""
    names = [*inputs, *sources]
    if not (stored and sorted(stored) == sorted(names) and _is_ordered(stored, sources)):
        stored = _first_ready_first(names, sources)
    return [name for name in stored if name in sources]


def _is_ordered(order: Sequence[str], sources: Sources) -> bool:
    place = {name: index for index, name in enumerate(order)}
    return all(place[source] < place[name] for name in sources for source in sources[name])


def _first_ready_first(names: Sequence[str], sources: Sources) -> list[str]:
    waiting = [set(sources.get(name, ())) for name in names]
    readers: dict[str, list[int]] = {name: [] for name in names}
    for index, awaited in enumerate(waiting):
        for source in awaited:
            readers[source].append(index)
    ready = deque(name for name, awaited in zip(names, waiting, strict=True) if not awaited)
    order = []
    while ready:
        order.append(done := ready.popleft())
        for reader in in_hash_order(readers[done]):
            waiting[reader].remove(done)
            if not waiting[reader]:
                ready.append(names[reader])
    return order
