"""A network as procedures for one example: one for a whole input and, where it can stream, one for a single step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.shapes import InputType, Recurrent
from netconf_runtime.export.job import Job
from netconf_runtime.export.lowering import lower_network
from netconf_runtime.export.source.code import Allocation, Library
from netconf_runtime.export.source.machine import LoopMachine
from netconf_runtime.export.source.procedure import Argument, Buffer, Procedure
from netconf_runtime.export.source.sizes import Size, Varying, product


@dataclass(frozen=True)
class Translation:
    job: Job
    library: Library
    whole: Procedure
    step: Procedure | None
    notes: Sequence[Diagnostic]
    scaled: Procedure | None = None
    """For the encoding of a raw row, where `whole` would scale that a second time."""

    def shapes(self) -> list[str]:
        """The name and shape of each input and output, for the comment at the top of the file."""
        arguments = self.whole.inputs + self.whole.outputs
        lines = [f"{arg.storage.name}: {''.join(f'[{length}]' for length in arg.shape)}" for arg in arguments]
        return lines + ([f"It takes {self.job.picture['description']}."] if self.job.picture else [])


def translate(job: Job, language: str) -> Translation:
    library, notes = Library(), []
    if job.streaming:  # refusals for streaming are among those of the one message
        _procedure(job, Library(), language, streaming=True)
    whole, step = _procedure(job, library, language, streaming=False), None
    if any(isinstance(step.output_type, Recurrent) for step in job.plan.steps):
        shared = Library(dict(library.functions), dict(library.constants))
        try:
            step, library = _procedure(job, shared, language, streaming=True), shared
        except NetconfError as refusal:
            reasons = tuple(fault.message.partition(": ")[2] for fault in refusal.diagnostics)
            notes.append(Diagnostic("N328", "note", "the code takes whole sequences only", notes=reasons))
    is_scaled = job.encoding and any(job.normalizer.features)
    scaled = _procedure(job.after_encoding(), library, language, streaming=False) if is_scaled else None
    return Translation(job, library, whole, step, notes, scaled)


def identifier(stem: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", stem).strip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def _procedure(job: Job, library: Library, language: str, streaming: bool) -> Procedure:
    procedure = Procedure(library)
    machine, inputs = LoopMachine(language, procedure, streaming), {}
    has_several = sum(map(job.is_sequence, job.plan.inputs)) > 1
    for index, (name, source) in enumerate(zip(_names("x", len(job.plan.inputs)), job.plan.inputs, strict=True)):
        kind = source.type
        if job.is_sequence(source):
            kind = kind if kind.extent else Recurrent(size=1, length=kind.features)
            kind = kind.with_extent([None]) if streaming else kind
        x = machine.placeholder(kind)
        if None in kind.extent:
            procedure.lengths[length := f"steps{index}" if has_several else "steps"] = index
            x = x._replace(extent=(Varying(length),))
        x = x._replace(storage=Allocation("argument", x.size, name))
        procedure.inputs.append(Argument(x.storage, _shape(x, kind)))
        inputs[source.name] = x if kind.channels_last else machine.transposed(x, x.features, product(*x.extent))
    outputs = lower_network(job, machine, inputs)
    procedure.remark = "output"
    for name, step, y in zip(_names("y", len(outputs)), map(job.plan.step, job.plan.outputs), outputs, strict=True):
        procedure.outputs.append(arg := Argument(Allocation("argument", y.size, name), _shape(y, step.output_type)))
        places = product(*y.extent)
        rows, columns = (1, product(places, y.features)) if step.output_type.channels_last else (places, y.features)
        machine.transposed(y, rows, columns, into=arg.storage)
    procedure.allot()
    return procedure


def _names(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{index}" for index in range(count)]


def _shape(x: Buffer, kind: InputType) -> tuple[Size, ...]:
    frames = (x.frames,) if isinstance(x.frames, Varying) or x.frames > 1 else ()
    return (*frames, *x.extent, x.features) if kind.channels_last else (*frames, x.features, *x.extent)
