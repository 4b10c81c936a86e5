"""C99 that allocates nothing and needs only libm, with a header."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from netconf.diagnostics import Diagnostic, error
from netconf_runtime.backend import Array
from netconf_runtime.export.encoding import Encoding, takes_text
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.row_probes import values_of
from netconf_runtime.export.source import c_rows, rows, running
from netconf_runtime.export.source.code import INDENT, LENGTH, Function, LocalArray, literal
from netconf_runtime.export.source.naming import c_string
from netconf_runtime.export.source.procedure import Procedure
from netconf_runtime.export.source.sizes import linear_text
from netconf_runtime.export.source.translation import Translation, identifier, translate
from netconf_runtime.export.staging import SIGNATURE

_FLAGS = "-std=c99", "-O1"
# libm's exponentials take one number at a time, and would cost more than the products. Compilers vectorize these.
_MATHEMATICS = {
    "nc_split": """\
/* e^x as scale * (1 + the result). x is held within -80 and 80 by its bits, since a branch would stop vectorizing. */
static inline float nc_split(float x, float *scale) {
    union { float value; int32_t bits; uint32_t word; } u;
    u.value = x;
    int32_t size = u.bits & 0x7fffffff;
    u.bits -= ((size > 0x42a00000) & (size <= 0x7f800000)) * (size - 0x42a00000);
    x = u.value;
    u.value = x * 1.44269504f + 12582912.0f; /* rounds x / ln 2 to a whole number, in the lowest bits */
    float k = (float) ((u.bits & 0x7fffff) - 0x400000);
    float r = x - k * 0.693359375f + k * 2.12194440e-4f;
    u.word = (u.word + 127) << 23;
    *scale = u.value;
    float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
    return r + r * r * (0.5f + r * (1.0f / 6 + r * tail));
}""",
    "nc_exp": "static inline float nc_exp(float x) { float s, e = nc_split(x, &s); return s * e + s; }",
    "nc_expm1": "static inline float nc_expm1(float x) { float s, e = nc_split(x, &s); return s * e + (s - 1.0f); }",
    "nc_tanh": "static inline float nc_tanh(float x) { float e = nc_expm1(x + x); return e / (e + 2.0f); }",
    "nc_maximum": "static inline float nc_maximum(float x, float floor) { return x < floor ? floor : x; }",
    "nc_minimum": "static inline float nc_minimum(float x, float ceiling) { return x > ceiling ? ceiling : x; }",
    **{
        f"nc_{name}": f"static inline float nc_{name}(float x) {{ return {function}(x); }}"
        for name, function in {"absolute": "fabsf", "log": "logf", "log1p": "log1pf", "sqrt": "sqrtf"}.items()
    },
}


def write(job: Job, path: Path) -> Sequence[Diagnostic]:
    header = path.with_suffix(".h")
    if re.search(r"""["'\\\x00-\x1f]|\?\?""", header.name):
        raise error("N321", f"C cannot include a header named {header.name!r}", help="give the output a plainer name")
    translation, prefix = translate(job, "C"), identifier(path.stem)
    header.write_bytes(_text(_header(translation, prefix)))
    path.write_bytes(_text(_source(translation, prefix, header.name)))
    return translation.notes


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    compiler = running.tool("cc", "gcc", "clang", missing="there is no C compiler (cc, gcc or clang) on the PATH")
    translation = translate(job, "C")
    files = {"check.c": _text(_checker(translation, identifier(path.stem)))}
    arguments = "-o", "check", "-include", path.with_suffix(".h"), "check.c", "-x", "c", path
    probes = [_with_plain_numbers(job, probe) for probe in probes]
    return running.outputs_of(translation, probes, files, [compiler, *_FLAGS, *arguments, "-lm"], ["check"])


def _with_plain_numbers(job: Job, probe: Probe) -> Probe:
    """With the numbers and dates among its cells as `strtod` reads them."""
    if not (job.encoding and probe.rows):
        return probe
    numeric = (column for column in job.encoding.columns if not takes_text(column))
    numbers = {
        each.name: np.array([list(map(repr, values_of(each, cells))) for cells in probe.rows[each.name]], object)
        for each in numeric
    }
    return probe._replace(rows={**probe.rows, **numbers})


def _text(lines: Iterable[str]) -> bytes:
    return os.fsencode("\n".join(lines) + "\n")


def _parameters(procedure: Procedure) -> tuple[list[str], list[str]]:
    inputs = [f"const float *{arg.storage.name}" for arg in procedure.inputs]
    return inputs, [f"float *{arg.storage.name}" for arg in procedure.outputs]


def _predict_row(procedure: Procedure, encoding: Encoding, prefix: str) -> str:
    rest = ", ".join([*_parameters(procedure)[1], "float *work"])
    if encoding.sequence:
        return f"int {prefix}_predict_rows(const {prefix}_row *rows, int steps, {rest})"
    return f"int {prefix}_predict_row(const {prefix}_row *row, {rest})"


def _row_work(translation: Translation, encoding: Encoding) -> str:
    """The rest of the macro that gives the size: room for the encoded rows, for the network, and for one step."""
    per_step, extra = (translation.scaled or translation.whole).work
    if not encoding.sequence:
        return f" {encoding.width + extra}"
    return f"(steps) ({encoding.width + per_step} * (steps) + {encoding.width + extra})"


def _on_rows(translation: Translation, encoding: Encoding, prefix: str) -> Iterator[str]:
    whole, width = translation.whole, encoding.width
    inputs, rest = [f"work + {start}" for start, _ in encoding.spans], f"work + {width}"
    if encoding.sequence:
        rest, place = f"work + {width} * steps", "i * steps + t" if encoding.has_steps_last else f"t * {width} + i"
        faults = whole.faults or [f"steps != {rows.fixed_steps(whole, encoding)}"]
        yield f"if ({' || '.join([*faults, f'steps > {(2**31 - 1) // width - 1}'])}) return -1;"
        names = c_rows.member_names(encoding)
        held = [names[index] for index in encoding.held]
        yield from [f"{prefix}_row last = rows[0];"] * bool(held)
        yield f"for (int t = 0; t < steps; t++) {{\n{INDENT * 2}{prefix}_row row = rows[t];"
        yield from (f"{INDENT}if (isnan(row.{name})) row.{name} = last.{name};" for name in held)
        yield from [f"{INDENT}last = row;"] * bool(held)
        yield f"{INDENT}if (!nc_encode(&row, {rest})) return -1;"
        yield f"{INDENT}for (int i = 0; i < {width}; i++) work[{place}] = work[{width} * steps + i];\n{INDENT}}}"
    else:
        yield "if (!nc_encode(row, work)) return -1;"
    arguments = ", ".join([*inputs, *whole.lengths, *(y.storage.name for y in whole.outputs), rest])
    yield f"return {'nc_scaled' if translation.scaled else prefix}_predict({arguments});"


def _predict(procedure: Procedure, prefix: str) -> str:
    inputs, outputs = _parameters(procedure)
    lengths = [f"int {name}" for name in procedure.lengths]
    return f"int {prefix}_predict({', '.join([*inputs, *lengths, *outputs, 'float *work'])})"


def _step(procedure: Procedure, prefix: str) -> str:
    inputs, outputs = _parameters(procedure)
    return f"int {prefix}_step({', '.join([f'{prefix}_state *state', *inputs, *outputs])})"


def _header(translation: Translation, prefix: str) -> Iterator[str]:
    whole, step, upper = translation.whole, translation.step, prefix.upper()
    yield f"/* {SIGNATURE}. Arrays hold one example, row-major, and must not overlap."
    yield from (f" *   {line}" for line in translation.shapes())
    yield " * A function returns 0, or -1 for a length, an index or a value that the network cannot take."
    yield f" */\n#ifndef {upper}_NETCONF_H\n#define {upper}_NETCONF_H\n"
    yield '#ifdef __cplusplus\nextern "C" {\n#endif\n'
    yield "/* The floats in each array. The work array goes by the longest input. */"
    sizes = {arg.storage.name.upper(): str(arg.storage.size) for arg in whole.inputs + whole.outputs}
    for name, size in (sizes | {"WORK": f"({linear_text(whole.work[0], max(whole.work[1], 1))})"}).items():
        lengths = ", ".join(sorted(set(LENGTH.findall(size))))
        yield f"#define {upper}_{name}_SIZE{lengths and f'({lengths})'} " + LENGTH.sub(r"(\g<0>)", size)
    if names := translation.job.class_names:
        yield f"\n#define {upper}_CLASSES {len(names)}"
        yield f"extern const char *const {prefix}_class_names[{upper}_CLASSES];"
    if encoding := translation.job.encoding:
        yield from c_rows.struct(encoding, prefix)
        yield f"\n#define {upper}_ROW_WORK_SIZE{_row_work(translation, encoding)}"
        yield f"{_predict_row(whole, encoding, prefix)};\n"
        yield "/* The network alone, for inputs that are encoded already. */"
    yield "\n" * (not encoding) + f"{_predict(whole, prefix)};"
    if step:
        yield "\n/* Streaming: reset a state, and then give it the inputs of one step at a time. */\ntypedef struct {"
        yield from (f"{INDENT}float {state.name}[{state.size}];" for state in step.states)
        yield f"{INDENT}float work[{max(sum(step.work), 1)}];\n}} {prefix}_state;\n"
        yield f"void {prefix}_reset({prefix}_state *state);\n{_step(step, prefix)};"
    yield "\n#ifdef __cplusplus\n}\n#endif\n\n#endif"


def _source(translation: Translation, prefix: str, header: str) -> Iterator[str]:
    library, whole, step = translation.library, translation.whole, translation.step
    yield f'/* {SIGNATURE}. */\n#include "{header}"\n\n#include <math.h>\n#include <stdint.h>\n#include <string.h>\n'
    yield from _mathematics(library.functions)
    yield ""
    for values, name in library.constants.items():
        yield from c_rows.table("float", name, map(literal, np.frombuffer(values, "<f4")))
    if classes := translation.job.class_names:
        yield f"const char *const {prefix}_class_names[] = {{"
        yield from (*(f"{INDENT}{c_string(name)}," for name in classes), "};")
    for function, name in library.functions.items():
        yield from _function(function, name)
    yield from _procedure(whole, _predict(whole, prefix), [])
    if translation.scaled:
        yield from _procedure(translation.scaled, f"static {_predict(whole, 'nc_scaled')}", [])
    if encoding := translation.job.encoding:
        yield from ("", *c_rows.encoder(encoding, prefix), f"\n{_predict_row(whole, encoding, prefix)} {{")
        yield from (*(INDENT + line for line in _on_rows(translation, encoding, prefix)), "}")
    if step:
        yield f"\nvoid {prefix}_reset({prefix}_state *state) {{\n{INDENT}memset(state, 0, sizeof *state);\n}}"
        names = [f"float *{state.name} = state->{state.name};" for state in step.states]
        opening = [*(f"int {name} = 1;" for name in step.lengths), "float *work = state->work;", *names]
        yield from _procedure(step, _step(step, prefix), opening)


def _mathematics(functions: Iterable[Function]) -> list[str]:
    """The definitions of only those helpers that are used, since compilers warn of the rest."""
    needed: list[str] = []
    for name, text in reversed(_MATHEMATICS.items()):
        if any(function.mentions(name) for function in functions) or any(f"{name}(" in other for other in needed):
            needed.insert(0, text)
    return needed


def _function(function: Function, name: str) -> Iterator[str]:
    parameters = [f"float *restrict {each}" for each in function.writes]
    parameters += [f"const float *restrict {each}" for each in function.reads]
    parameters += [f"int {length}" for length in function.lengths]
    yield f"\nstatic {'int' if function.is_test else 'void'} {name}({', '.join(parameters)}) {{"
    for line in function.lines:
        yield f"{INDENT}float {line.name}[{line.size}];" if isinstance(line, LocalArray) else line
    yield "}"


def _procedure(procedure: Procedure, signature: str, opening: Sequence[str]) -> Iterator[str]:
    lines, start = [*opening, *procedure.longest(), *(f"if ({fault}) return -1;" for fault in procedure.faults)], "work"
    for slot, size in enumerate(procedure.slots):
        lines.append(f"float *work{slot} = {start};")
        start = f"work{slot} + {linear_text(*size)}"
    lines += ["(void) work;"] * (not procedure.slots)
    lines += [f"(void) {arg.storage.name};" for arg in procedure.inputs if not procedure.reads(arg.storage)]
    yield f"\n{signature} {{"
    yield from (INDENT + line for line in (*lines, *procedure.statements("return -1"), "return 0;"))
    yield "}"


def _checker(translation: Translation, prefix: str) -> Iterator[str]:
    def answer(procedure: Procedure, call: str) -> Iterator[str]:
        yield from (f"int {name} = (int) head[{1 + index}];" for name, index in procedure.lengths.items())
        yield from procedure.longest()
        for arg in procedure.inputs + procedure.outputs:
            yield f"float *{arg.storage.name} = calloc({arg.storage.size}, sizeof(float));"
        yield from (f"fread({p.storage.name}, sizeof(float), {p.storage.size}, requests);" for p in procedure.inputs)
        yield f'if ({call}) {{ fputs("it refuses the probe inputs", stderr); return 1; }}'
        yield from (f"fwrite({p.storage.name}, sizeof(float), {p.storage.size}, answers);" for p in procedure.outputs)

    whole, step = translation.whole, translation.step
    inputs, outputs = ([arg.storage.name for arg in side] for side in (whole.inputs, whole.outputs))
    work = f"calloc({linear_text(*whole.work)} + 1, sizeof(float))"
    yield "#include <stdio.h>\n#include <stdlib.h>"
    yield c_rows.READERS + "\nint main(void) {"
    yield 'FILE *requests = fopen("requests", "rb"), *answers = fopen("answers", "wb");'
    yield f"static {prefix}_state state;" if step else ""
    yield f"for (float head[{1 + len(inputs)}]; fread(head, sizeof head, 1, requests);) {{"
    yield f"if (head[0] == {running.WHOLE}) {{"
    yield from answer(whole, f"{prefix}_predict({', '.join([*inputs, *whole.lengths, *outputs, work])})")
    if step:
        yield f"}} else if (head[0] == {running.RESET}) {{\n{prefix}_reset(&state);\n}} else {{"
        yield from answer(step, f"{prefix}_step({', '.join(['&state', *inputs, *outputs])})")
    yield "}\n}"
    if encoding := translation.job.encoding:
        yield from c_rows.checker(encoding, prefix, [(y.storage.name, y.storage.size) for y in whole.outputs])
    yield "return fclose(answers);\n}"
