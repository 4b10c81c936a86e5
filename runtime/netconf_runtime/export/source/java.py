"""One Java class with no dependency, for Java 8 and later.

A method holds 64 KiB of code and a string 64 KiB of text, so each operation is a method of its own, and the weights
are strings of Base64 that are decoded when the class is loaded.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from netconf.diagnostics import Diagnostic, error, option
from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.source import java_data, java_rows, running
from netconf_runtime.export.source.code import INDENT, Function, LocalArray
from netconf_runtime.export.source.naming import remarks
from netconf_runtime.export.source.procedure import Procedure
from netconf_runtime.export.source.sizes import linear_text
from netconf_runtime.export.source.translation import Translation, identifier, translate
from netconf_runtime.export.staging import SIGNATURE

MAX_STRINGS = 2_000  # the class's initializer is a method too, and spends up to 21 bytes on each
MAX_CALLS = 2_000
_KEYWORDS = frozenset(
    """abstract assert boolean break byte case catch char class const continue default do double else enum extends
    false final finally float for goto if implements import instanceof int interface long native new null package
    permits private protected public record return sealed short static strictfp super switch synchronized this throw
    throws transient true try var void volatile while yield""".split()  # noqa: SIM905
)
_USED_CLASSES = "Check", "Double", "Float", "IllegalArgumentException", "Integer", "Math", "NcData", "Object", "String"
_RESERVED = _KEYWORDS | {"java", "StringBuilder", *_USED_CLASSES}
_NOT_IN_PACKAGES = _KEYWORDS - {"permits", "record", "sealed", "var", "yield"} | {"_"}
_HELPERS = """
private static final float INFINITY = Float.POSITIVE_INFINITY, NAN = Float.NaN;

private static float nc_absolute(float x) { return Math.abs(x); }
private static float nc_exp(float x) { return (float) Math.exp(x); }
private static float nc_expm1(float x) { return (float) (Math.exp(x) - 1); }
private static float nc_log(float x) { return (float) Math.log(x); }
private static float nc_log1p(float x) { return (float) Math.log1p(x); }
private static float nc_sqrt(float x) { return (float) Math.sqrt(x); }
private static float nc_tanh(float x) { return (float) (1 - 2 / (Math.exp(2.0 * x) + 1)); }
private static float nc_maximum(float x, float floor) { return Math.max(x, floor); }
private static float nc_minimum(float x, float ceiling) { return Math.min(x, ceiling); }

private static void expect(float[] array, int length) {
    if (array.length != length) {
        throw new IllegalArgumentException("expected an input of " + length + " values, not " + array.length);
    }
}

private static float[] decode(int length, String... pieces) {
    java.nio.FloatBuffer values = java.nio.FloatBuffer.allocate(length);
    for (String piece : pieces) {
        java.nio.ByteBuffer bytes = java.nio.ByteBuffer.wrap(java.util.Base64.getDecoder().decode(piece));
        values.put(bytes.order(java.nio.ByteOrder.LITTLE_ENDIAN).asFloatBuffer());
    }
    return values.array();
}
"""


def write(job: Job, path: Path) -> Sequence[Diagnostic]:
    _check_package(job.package)
    if job.encoding and len(job.encoding.columns) > java_rows.MAX_COLUMNS:
        message = f"cannot export to Java: a row holds up to {java_rows.MAX_COLUMNS:,} columns"
        raise error("N329", message, help=f"pass {option('encoded', True)}, or export to ONNX")
    translation, name = translate(job, "Java"), _class_name(path)
    strings = sum(-(-len(values) // java_data.STRING_BYTES) for values in translation.library.constants)
    if strings > MAX_STRINGS or len(translation.whole.calls) > MAX_CALLS:
        limit = (
            f"a class holds some {MAX_STRINGS * java_data.STRING_BYTES // 4:,} parameters, in {MAX_CALLS:,} operations"
        )
        raise error("N323", "cannot export to Java: the network is too large", notes=[limit], help="export to ONNX")
    notes = list(translation.notes)
    if name != path.stem:
        message = f"the file's name cannot be that of a class, so the class is `{name}` and is not public"
        notes.append(Diagnostic("N321", "warning", message, help=f"for a public class, export to {name}.java"))
    path.write_bytes(_text(_class(translation, name, is_public=name == path.stem)))
    return notes


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    javac, java = (running.tool(name, missing="there is no JDK on the PATH") for name in ("javac", "java"))
    translation, name = translate(job, "Java"), _class_name(path)
    # The hyphen keeps the second file apart from any class's, even where names ignore case.
    files = {f"{name}.java": path.read_bytes(), "the-check.java": _text(_checker(translation, name))}
    compiling = [str(javac), "-J-XX:TieredStopAtLevel=1", "-d", ".", *files]
    main = f"{job.package}.Check" if job.package else "Check"
    return running.outputs_of(translation, probes, files, compiling, [java, "-cp", ".", main])


def _check_package(package: str | None) -> None:
    parts = package.split(".") if package else []
    if parts[:1] == ["java"] or not all(re.fullmatch(r"(?a)(?!\d)\w+", p) and p not in _NOT_IN_PACKAGES for p in parts):
        remedy = f"give ASCII names with dots between them and no keyword, as in {option('package', 'com.example')}"
        raise error("N321", f"{package!r} cannot be the name of a Java package", help=remedy)


def _package(job: Job) -> list[str]:
    return [f"package {job.package};\n"] if job.package else []


def _class_name(path: Path) -> str:
    name = identifier(path.stem)
    return f"{name}Model" if name in _RESERVED else name


def _text(lines: Iterable[str]) -> bytes:
    return ("\n".join(lines) + "\n").encode("ascii")


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (line and INDENT + line for line in lines)


def _class(translation: Translation, name: str, is_public: bool) -> Iterator[str]:
    yield from _package(translation.job)
    yield f"/** {SIGNATURE}. Arrays hold one example, row-major.\n * <pre>"
    yield from (f" * {line}" for line in translation.shapes())
    yield f" * </pre>\n */\n{'public ' * is_public}final class {name} {{"
    texts = *_named_members(translation, name), *_members(translation)
    yield from (*_indented(line for text in texts for line in text.split("\n")), "}")


def _named_members(translation: Translation, name: str) -> Iterator[str]:
    """Those that know the model's classes and columns."""
    job = translation.job
    if job.class_names:
        yield f"/** In the order of the outputs: {remarks(job.class_names)}. */"
        yield from java_data.texts("public", "CLASS_NAMES", job.class_names)
    if job.encoding:
        yield from java_rows.predictor(translation, job.encoding, name)
        yield from java_rows.row_class(job.encoding, name, _KEYWORDS)
    if translation.scaled:
        yield from ("", *_method(translation.scaled, "private static", "nc_predict", is_step=False))
    if job.class_names or job.encoding:
        yield from (java_data.DECODER, "")


def _members(translation: Translation) -> Iterator[str]:
    whole, step, library = translation.whole, translation.step, translation.library
    yield "/** The network's output for one example. Any number of threads may call it. */"
    yield from _method(whole, "public static", "predict", is_step=False)
    if step:
        yield from ("", *(f"private final float[] {state.name} = new float[{state.size}];" for state in step.states))
        yield from ("", "/** Streaming: the output for the next step of this instance's sequence. */")
        yield from _method(step, "public", "step", is_step=True)
        yield from ("", "/** Starts a new sequence. */", "public void reset() {")
        yield from (f"{INDENT}java.util.Arrays.fill({state.name}, 0.0f);" for state in step.states)
        yield "}"
    for function, name in library.functions.items():
        yield from _function(function, name)
    yield from (*_HELPERS.splitlines(), "")
    for values, name in library.constants.items():
        yield f"private static final float[] {name} = decode({len(values) // 4}"
        yield from (f"{INDENT}, {piece}" for piece in java_data.strings(values))
        yield ");"


def _method(procedure: Procedure, modifiers: str, name: str, is_step: bool) -> Iterator[str]:
    inputs, outputs = ([arg.storage for arg in side] for side in (procedure.inputs, procedure.outputs))
    parameters = [f"float[] {x.name}" for x in inputs]
    parameters += [f"int {length}" for length in procedure.lengths if not is_step]
    lines = [*(f"int {length} = 1;" for length in procedure.lengths if is_step), *procedure.longest()]
    refusal = 'throw new IllegalArgumentException("the network cannot take this number of steps");'
    lines += [f"if ({fault}) {refusal}" for fault in procedure.faults if not is_step]
    lines += [f"expect({x.name}, {x.size});" for x in inputs]
    lines += [f"float[] {y.name} = new float[{y.size}];" for y in outputs]
    lines += [f"float[] work{slot} = new float[{linear_text(*size)}];" for slot, size in enumerate(procedure.slots)]
    lines += procedure.statements('throw new IllegalArgumentException("an index is outside the vocabulary")')
    results = ", ".join(y.name for y in outputs)
    lines.append(f"return {results};" if len(outputs) == 1 else f"return new float[][] {{{results}}};")
    yield f"{modifiers} float[]{'[]' * (len(outputs) > 1)} {name}({', '.join(parameters)}) {{"
    yield from (*_indented(lines), "}")


def _function(function: Function, name: str) -> Iterator[str]:
    parameters = [f"float[] {each}" for each in function.writes + function.reads]
    parameters += [f"int {length}" for length in function.lengths]
    yield from ("", f"private static {'int' if function.is_test else 'void'} {name}({', '.join(parameters)}) {{")
    for line in function.lines:
        yield f"{INDENT}float[] {line.name} = new float[{line.size}];" if isinstance(line, LocalArray) else line
    yield "}"


def _checker(translation: Translation, name: str) -> Iterator[str]:
    def answer(procedure: Procedure, method: str, *last: str) -> str:
        arguments = ", ".join([*(f"read({arg.storage.size})" for arg in procedure.inputs), *last])
        lengths = "".join(f"int {name} = (int) head[{1 + index}]; " for name, index in procedure.lengths.items())
        return f"{{ {lengths}write({method}({arguments})); }}"

    whole, step = translation.whole, translation.step
    yield from _package(translation.job)
    yield f"""final class Check {{
    static java.nio.ByteBuffer requests;
    static java.io.OutputStream answers;
    static float[] read(int count) {{
        float[] values = new float[count];
        for (int i = 0; i < count; i++) values[i] = requests.getFloat();
        return values;
    }}
    static void write(float[]... outputs) throws java.io.IOException {{
        for (float[] y : outputs) {{
            java.nio.ByteBuffer bytes = java.nio.ByteBuffer.allocate(4 * y.length).order(requests.order());
            bytes.asFloatBuffer().put(y);
            answers.write(bytes.array());
        }}
    }}
    public static void main(String[] arguments) throws java.io.IOException {{
        requests = java.nio.ByteBuffer.wrap(java.nio.file.Files.readAllBytes(java.nio.file.Paths.get("requests")));
        requests.order(java.nio.ByteOrder.nativeOrder());
        answers = new java.io.FileOutputStream("answers");
        {name} nc_stream = new {name}();
        while (requests.hasRemaining()) {{
            float[] head = read({1 + len(whole.inputs)});
            if (head[0] == {running.WHOLE}) {answer(whole, "nc_stream.predict", *whole.lengths)}"""
    if step:
        yield f"if (head[0] == {running.RESET}) nc_stream.reset();"
        yield f"if (head[0] == {running.STEP}) {answer(step, 'nc_stream.step')}"
    yield "}"
    if translation.job.encoding:
        yield java_rows.checker(translation.job.encoding, name, len(whole.outputs))
    yield "answers.close();\n}\n}"
