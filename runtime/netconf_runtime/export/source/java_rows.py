"""Raw rows in Java: a class with a setter for each column and the encoder, and a class for the named outputs."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from netconf.pipeline.columns import Category, Column, Date, Words
from netconf_runtime.data.pipeline.encoder import word_places
from netconf_runtime.data.readers.cells import MISSING
from netconf_runtime.export.encoding import Encoding, takes_text
from netconf_runtime.export.source import java_data, rows
from netconf_runtime.export.source.code import INDENT
from netconf_runtime.export.source.naming import members
from netconf_runtime.export.source.translation import Translation
from netconf_runtime.export.spellings import SPACES

MAX_COLUMNS = 30_000  # a class holds 65,535 methods, and a column has up to two
_METHODS = {"clone", "encode", "equals", "finalize", "getClass", "hashCode", "notify", "notifyAll", "set", "toString"}
_METHODS |= {"of", "wait"}
_KINDS = {Date: 1, Category: 2, Words: 3}
_ROW = rf"""
private static final int DATE = 1, WORDS = 3;
private static final String SPACES = {json.dumps(SPACES)};
private static final java.util.List<String> MISSING = java.util.Arrays.asList({json.dumps(sorted(MISSING))[1:-1]});
private static final java.util.regex.Pattern WORD = java.util.regex.Pattern.compile("[\\p{{L}}\\p{{N}}_]+"),
    WHOLE = java.util.regex.Pattern.compile("'(-?\\p{{Nd}}+)'|(-?\\p{{Nd}}+)\\.0*"),
    DECIMAL = java.util.regex.Pattern.compile("[-+]?(\\d+(\\.\\d*)?|\\.\\d+)([eE][-+]?\\d+)?");
private static final java.util.Map<String, Integer> NUMBERS = nc_places(COLUMNS);
private static final java.util.List<java.util.Map<String, Integer>> EXACT = new java.util.ArrayList<>(),
    SIMILAR = new java.util.ArrayList<>();

static {{
    for (int column = 0; column < COLUMNS.size(); column++) {{
        java.util.Map<String, Integer> exact = new java.util.HashMap<>(), similar = new java.util.HashMap<>();
        for (int key = nc_first_key[column]; key < nc_first_key[column + 1]; key++) {{
            exact.put(nc_keys.get(key), nc_key_place[key]);
            if (nc_kind[column] == WORDS) continue;
            String folded = nc_fold(nc_keys.get(key));
            similar.put(folded, similar.containsKey(folded) ? null : Integer.valueOf(nc_key_place[key]));
        }}
        EXACT.add(exact);
        SIMILAR.add(similar);
    }}
}}

private final double[] values = new double[COLUMNS.size()];
private final String[] cells = new String[COLUMNS.size()];
private final boolean[] isSet = new boolean[COLUMNS.size()];

/** A row from the cells of a table, by their columns' names. Other columns are ignored. */
public static ROW of(java.util.Map<String, ?> cells) {{
    ROW row = new ROW();
    for (String column : COLUMNS) {{
        if (cells.containsKey(column)) row.set(column, cells.get(column));
    }}
    return row;
}}

/** Sets a column by name, from a value or its text. A date's text is in ISO's form, as in 2024-12-31 23:59. */
public ROW set(String column, Object cell) {{
    Integer number = NUMBERS.get(column);
    if (number == null) throw new IllegalArgumentException("the model has no column " + column);
    if (nc_kind[number] > DATE) return nc_text(number, cell);
    String text = cell == null ? "" : nc_clean(cell.toString());
    if (nc_isMissing(text)) return nc_value(number, Double.NaN);
    if (nc_kind[number] == DATE) return nc_value(number, nc_seconds(column, text));
    if (DECIMAL.matcher(text).matches()) return nc_value(number, Double.parseDouble(text));
    throw new IllegalArgumentException(text + " in the column " + column + " is not a number");
}}

private ROW nc_value(int column, double value) {{
    values[column] = value;
    isSet[column] = true;
    return this;
}}

private ROW nc_text(int column, Object cell) {{
    cells[column] = cell == null ? "" : cell.toString();
    return nc_value(column, nc_kind[column] == WORDS ? 0 : nc_category(column, cells[column]));
}}

private static double nc_seconds(String column, String text) {{
    try {{
        String iso = text.length() == 10 ? text + "T00:00" : text.replaceFirst(" ", "T");
        java.time.temporal.TemporalAccessor parts = java.time.format.DateTimeFormatter.ISO_DATE_TIME.parse(iso);
        java.time.Instant moment = parts.isSupported(java.time.temporal.ChronoField.OFFSET_SECONDS)
            ? java.time.OffsetDateTime.from(parts).toInstant()
            : java.time.LocalDateTime.from(parts).toInstant(java.time.ZoneOffset.UTC);
        return moment.getEpochSecond() + moment.getNano() / 1e9;
    }} catch (java.time.DateTimeException problem) {{
        String message = text + " in the column " + column + " is not a date such as 2024-12-31 or 2024-12-31 23:59";
        throw new IllegalArgumentException(message, problem);
    }}
}}

private static double nc_category(int column, String cell) {{
    Integer place = EXACT.get(column).get(cell);
    if (place != null) return place;
    String name = nc_clean(cell);
    java.util.regex.Matcher whole = WHOLE.matcher(name);
    if (whole.matches()) name = whole.group(whole.group(1) == null ? 2 : 1);
    place = EXACT.get(column).get(name);
    if (place == null) place = nc_isMissing(name) ? EXACT.get(column).get("") : SIMILAR.get(column).get(nc_fold(name));
    return place == null ? Double.NaN : place;
}}

private static java.util.Map<String, Integer> nc_places(java.util.List<String> keys) {{
    java.util.Map<String, Integer> places = new java.util.HashMap<>();
    for (int place = 0; place < keys.size(); place++) places.put(keys.get(place), place);
    return places;
}}

private static String nc_clean(String text) {{
    int begin = 0, end = text.length();
    while (begin < end && SPACES.indexOf(text.charAt(begin)) >= 0) begin++;
    while (begin < end && SPACES.indexOf(text.charAt(end - 1)) >= 0) end--;
    return java.text.Normalizer.normalize(text.substring(begin, end), java.text.Normalizer.Form.NFC);
}}

private static boolean nc_isMissing(String clean) {{
    return MISSING.contains(clean.toLowerCase(java.util.Locale.ROOT));
}}

/* Java has no case folding. Going through upper case gives the same groups, but for the dotless i. */
private static String nc_fold(String name) {{
    java.util.Locale root = java.util.Locale.ROOT;
    StringBuilder folded = new StringBuilder();
    String plain = java.text.Normalizer.normalize(nc_clean(name), java.text.Normalizer.Form.NFKC);
    for (int code : plain.codePoints().toArray()) {{
        String letter = new String(new int[] {{code}}, 0, 1);
        folded.append(code == 0x131 ? letter : letter.toLowerCase(root).toUpperCase(root).toLowerCase(root));
    }}
    int end = folded.length();
    while (end > 0 && folded.charAt(end - 1) == '.') end--;
    return folded.substring(0, end);
}}
"""
_PUT_VALUE = """
if (nc_kind[column] != WORDS && nc_put(column, values[column], x) == 0) {
    String fault = values[column] == values[column] ? " is out of range" : " needs a value";
    throw new IllegalArgumentException("the column " + COLUMNS.get(column) + fault);
}"""
_PUT_WORDS = """
if (nc_kind[column] == WORDS) {
    String text = nc_clean(cells[column]);
    java.util.regex.Matcher words = WORD.matcher(nc_isMissing(text) ? "" : text.toLowerCase(java.util.Locale.ROOT));
    while (words.find()) {
        Integer place = EXACT.get(column).get(words.group());
        if (place != null) x[nc_start[column] + place] = 1;
    }
    nc_weigh(column, x);
}"""
_STEPS = """int steps = rows.size(), t = 0;
    float[] x = new float[Math.multiplyExact(steps, {width})];
    double[] last = null;
    for ({row} row : rows) {{
        double[] values = row.values.clone();
        for (int column : new int[] {{{held}}}) {{ // where a missing value is taken from the row before
            if (last != null && Double.isNaN(values[column])) values[column] = last[column];
        }}
        last = values;
        double[] step = row.nc_encoded(values);
        for (int i = 0; i < {width}; i++) x[{place}] = (float) step[i];
        t++;
    }}"""
_FLOATS = """
private static float[] nc_floats(double[] x, int start, int stop) {
    float[] rounded = new float[stop - start];
    for (int i = start; i < stop; i++) rounded[i - start] = (float) x[i];
    return rounded;
}
"""
_PREDICTION = """
/** One output of the network. If it has steps, `className` and `get` are those of the last. */
public static final class PREDICTION {
    /** The classes, or the columns that are predicted. */
    public final java.util.List<String> names;
    /** The probabilities, or the values in the labels' own units. Of two classes, there may be only the second's. */
    public final float[] values;
    /** The likeliest class, or null if the output is not a choice among classes. */
    public final String className;
    private final float[] last;

    private PREDICTION(float[] values, java.util.List<String> names, int size, boolean stepsLast, boolean areClasses) {
        this.values = values;
        this.names = names;
        last = new float[names.size()];
        for (int i = 0, steps = values.length / size; i < size && i < last.length; i++) {
            last[i + last.length - size] = values[stepsLast ? (i + 1) * steps - 1 : values.length - size + i];
        }
        if (last.length > size) last[0] = 1 - last[1];
        int best = 0;
        for (int place = 1; place < last.length; place++) best = last[place] > last[best] ? place : best;
        className = areClasses ? names.get(best) : null;
    }

    /** The probability of a class, or the value of a predicted column. */
    public float get(String name) {
        if (!names.contains(name)) throw new IllegalArgumentException("the model predicts no " + name);
        return last[names.indexOf(name)];
    }
}"""


def nested_names(outer: str) -> tuple[str, str]:
    """Of the row and of the prediction. A class cannot have the name of the one around it."""
    return "Input" if outer == "Row" else "Row", "Result" if outer == "Prediction" else "Prediction"


def predictor(translation: Translation, encoding: Encoding, outer: str) -> Iterator[str]:
    """The method that predicts from raw rows, and the class of its results."""
    (row, prediction), job, results = nested_names(outer), translation.job, []
    is_one = len(job.plan.outputs) == 1
    for index, name in enumerate(job.plan.outputs):
        kind, (task, names) = job.plan.step(name).output_type, job.meanings.get(name, ("values", ()))
        is_named = len(kind.extent) < 2 and (len(names) == kind.features or (task, kind.features) == ("classes", 1))
        yield from java_data.texts("private", f"nc_outputs{index}", names if is_named else ())
        steps_last = bool(kind.extent) and not kind.channels_last
        flags = json.dumps([kind.features if is_named else 1, steps_last, is_named and task == "classes"])[1:-1]
        results.append(f"new {prediction}({'y' if is_one else f'y[{index}]'}, nc_outputs{index}, {flags})")
    if encoding.sequence:
        place = "i * steps + t" if encoding.has_steps_last else f"t * {encoding.width} + i"
        given, held = f"java.util.List<{row}> rows", ", ".join(map(str, encoding.held))
        opening = _STEPS.format(row=row, width=encoding.width, place=place, held=held)
        arguments = ["x", *translation.whole.lengths]
    else:
        given, opening = f"{row} row", "double[] x = row.nc_encoded(row.values);"
        arguments = [f"nc_floats(x, {start}, {stop})" for start, stop in encoding.spans]
    more = "" if is_one else "[]"
    yield f"""
/** The prediction for raw values. Any number of threads may call it. */
public static {prediction}{more} predict({given}) {{
    {opening}
    float[]{more} y = {"nc_predict" if translation.scaled else "predict"}({", ".join(arguments)});
    return {results[0] if is_one else f"new {prediction}[] {{{', '.join(results)}}}"};
}}"""
    yield ("" if encoding.sequence else _FLOATS) + _PREDICTION.replace("PREDICTION", prediction)


def row_class(encoding: Encoding, outer: str, keywords: frozenset[str]) -> Iterator[str]:
    yield "\n/** A raw row. Every column must be set, if only to null, which is a missing value like NaN. */"
    yield f"public static final class {(row := nested_names(outer)[0])} {{"
    for text in _row_members(encoding, row, keywords):
        yield from (line and INDENT + line for line in text.split("\n"))
    yield "}"


def _row_members(encoding: Encoding, row: str, keywords: frozenset[str]) -> Iterator[str]:
    columns, (has_values, has_words) = encoding.columns, rows.kinds_in(encoding)
    for index, name in enumerate(members((each.name for each in columns), _camel, keywords | _METHODS)):
        yield from _setters(columns[index], index, f"public {row} {name}")
    parts = ", ".join(f"java.util.Arrays.copyOfRange(x, {start}, {stop})" for start, stop in encoding.spans)
    is_one = len(encoding.spans) == 1
    yield f"""
/** What DL4J's `output` takes for this row. Any normalizer that the export holds has been applied. */
public double[]{"" if is_one else "[]"} encode() {{
    double[] x = nc_encoded(values);
    return {"x" if is_one else f"new double[][] {{{parts}}}"};
}}

private double[] nc_encoded(double[] values) {{
    double[] x = new double[{encoding.width}];
    for (int column = 0; column < {len(columns)}; column++) {{
        if (!isSet[column]) throw new IllegalArgumentException("the column " + COLUMNS.get(column) + " is not set");"""
    yield from (2 * INDENT + line for line in (_PUT_VALUE * has_values + _PUT_WORDS * has_words).splitlines()[1:])
    yield f"{INDENT}}}\n{INDENT}return x;\n}}\n\n/** The names of the columns. */"
    yield from java_data.texts("public", "COLUMNS", (column.name for column in columns))
    keys = [word_places(each) if isinstance(each, Words) else getattr(each, "places", {}) for each in columns]
    yield from java_data.texts("private", "nc_keys", (key for own in keys for key in own))
    kinds = np.array([_KINDS.get(type(column), 0) for column in columns])
    tables = {"nc_kind": kinds, "nc_first_key": np.cumsum([0, *map(len, keys)]), **rows.tables(encoding)}
    tables["nc_key_place"] = np.array([place for own in keys for place in own.values()], int)
    for name, values in tables.items():
        yield from java_data.numbers(name, values)
    yield _ROW.replace("ROW", row).rstrip()
    yield rows.functions(encoding, modifiers="private static", inputs="double[] x", math="Math.", cast="").rstrip()


def _camel(words: Sequence[str]) -> str:
    return words[0] + "".join(word.capitalize() for word in words[1:])


def _setters(column: Column, index: int, method: str) -> Iterator[str]:
    is_date = isinstance(column, Date)
    yield f"/** {rows.described(column, 'a date, or a time with its zone or in UTC' if is_date else None)}. */"
    if takes_text(column):
        yield f"{method}(String value) {{ return nc_text({index}, value); }}"
    elif is_date:
        yield f"{method}(java.time.temporal.Temporal value) {{ return set(COLUMNS.get({index}), value); }}"
    else:
        yield f"{method}(double value) {{ return nc_value({index}, value); }}"
        yield f"{method}(Double value) {{ return nc_value({index}, value == null ? Double.NaN : value); }}"


def checker(encoding: Encoding, outer: str, outputs: int) -> str:
    """Statements that answer each example of the file `rows`."""
    row, prediction = (f"{outer}.{name}" for name in nested_names(outer))
    call = f"nc_stream.predict({'example' if encoding.sequence else 'example.get(0)'})"
    return f"""java.io.DataInputStream rows = new java.io.DataInputStream(new java.io.FileInputStream("rows"));
while (rows.read() >= 0) {{
    java.util.List<{row}> example = new java.util.ArrayList<>();
    for (int t = 0, steps = rows.readInt(); t < steps; t++) {{
        example.add(new {row}());
        for (String column : {row}.COLUMNS) {{
            byte[] cell = new byte[rows.readInt()];
            rows.readFully(cell);
            example.get(t).set(column, new String(cell, "UTF-8"));
        }}
    }}
    for ({prediction} each : {call if outputs > 1 else f"new {prediction}[] {{{call}}}"}) write(each.values);
}}"""
