"""Raw rows in C: a struct with a member for each column, and the function that encodes it."""

import math
from collections.abc import Iterable, Iterator, Sequence

from netconf.pipeline.columns import MISSING, Category, Words
from netconf_runtime.export import spellings
from netconf_runtime.export.encoding import Encoding, takes_text
from netconf_runtime.export.source import rows
from netconf_runtime.export.source.code import INDENT
from netconf_runtime.export.source.naming import c_string, members
from netconf_runtime.export.spellings import DOTTED_I, SIGMA, Lexicon

# The keywords of C and C++, and the macros in lower case that compilers and their headers define.
_RESERVED = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype
    default delete do double dynamic_cast else enum errno explicit export extern false far float for friend goto i386
    if imaginary inline int interface linux long math_errhandling mips mutable namespace near new noexcept noreturn not
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires restrict return short
    signed sizeof small static static_assert static_cast stderr stdin stdout struct sun switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void
    volatile wchar_t while xor xor_eq""".split()  # noqa: SIM905
)
_TEXT = f"""
typedef struct {{ const char *begin, *end; }} nc_text;
typedef struct {{ const char *key; int place; }} nc_entry;
/* Sorted keys, and the letters, also sorted, that stand for those in them. */
typedef struct {{ const nc_entry *entries; int count; const int32_t *from, *to; int letters, is_word; }} nc_lexicon;

static nc_text nc_whole(const char *text) {{
    nc_text whole;
    whole.begin = text ? text : "";
    whole.end = whole.begin + strlen(whole.begin);
    return whole;
}}

/* Takes the first character off UTF-8 text. Gives 0 at its end, and -1 for bytes that are not UTF-8. */
static int32_t nc_next(nc_text *text) {{
    if (text->begin == text->end) return 0;
    int32_t code = (unsigned char) *text->begin++;
    if (code < 0x80) return code;
    if (code < 0xc2 || code > 0xf4) return -1;
    int more = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
    for (code &= 0x3f >> more; more > 0; more--) {{
        if (text->begin == text->end || (*text->begin & 0xc0) != 0x80) return -1;
        code = code << 6 | (*text->begin++ & 0x3f);
    }}
    return code;
}}

static int nc_is_utf8(const char *cell) {{
    nc_text text = nc_whole(cell);
    while (text.begin < text.end) if (nc_next(&text) < 0) return 0;
    return 1;
}}

/* How many of the sorted codes are at most this one. */
static int nc_rank(const int32_t *codes, int count, int32_t code) {{
    int low = 0;
    while (low < count) {{
        int middle = (low + count) / 2;
        if (codes[middle] <= code) low = middle + 1; else count = middle;
    }}
    return low;
}}

static nc_text nc_trimmed(nc_text text) {{
    static const int32_t spaces[] = {{{", ".join(str(ord(space)) for space in spellings.SPACES)}}};
    nc_text kept = {{NULL, NULL}};
    while (text.begin < text.end) {{
        const char *before = text.begin;
        int32_t code = nc_next(&text);
        int rank = nc_rank(spaces, {len(spellings.SPACES)}, code);
        if (rank > 0 && spaces[rank - 1] == code) continue;
        if (!kept.begin) kept.begin = before;
        kept.end = text.begin;
    }}
    return kept.begin ? kept : text;
}}

static int nc_compare(nc_text text, nc_text key, const nc_lexicon *lexicon) {{
    for (int32_t last = 0;;) {{
        int32_t code = nc_next(&text), wanted = nc_next(&key);
        int rank = nc_rank(lexicon->from, lexicon->letters, code);
        int ends_word = lexicon->is_word && text.begin == text.end && last > '_';
        if (ends_word && code == {ord(SIGMA)}) code = 962; /* a final sigma */
        else if (rank > 0 && lexicon->from[rank - 1] == code) code = lexicon->to[rank - 1];
        if (code != wanted || code == 0) return code < wanted ? -1 : code > wanted;
        last = code;
    }}
}}

/* The text's place, or -1. */
static int nc_find(nc_text text, const nc_lexicon *lexicon) {{
    for (int low = 0, high = lexicon->count; low < high;) {{
        int middle = (low + high) / 2, order = nc_compare(text, nc_whole(lexicon->entries[middle].key), lexicon);
        if (order == 0) return lexicon->entries[middle].place;
        if (order > 0) low = middle + 1; else high = middle;
    }}
    return -1;
}}
"""
_CATEGORY = r"""
/* 3 for '3' and for 3.0. */
static nc_text nc_plain(nc_text text) {
    int is_quoted = text.end - text.begin > 2 && *text.begin == '\'' && text.end[-1] == '\'';
    const char *digits = text.begin + is_quoted, *rest;
    if (digits < text.end && *digits == '-') digits++;
    nc_text number = {text.begin + is_quoted, digits + strspn(digits, "0123456789")};
    if (number.end == digits) return text;
    rest = number.end + (is_quoted ? 1 : *number.end == '.' ? 1 + strspn(number.end + 1, "0") : 0);
    return rest == text.end ? number : text;
}

static double nc_category(const char *cell, const nc_lexicon *exact, const nc_lexicon *similar, int missing) {
    nc_text text = nc_whole(cell);
    int place = nc_find(text, exact);
    if (place < 0) place = nc_find(text = nc_plain(nc_trimmed(text)), exact);
    if (place < 0 && nc_find(text, &nc_missing) >= 0) {
        place = missing;
    } else if (place < 0) {
        while (text.begin < text.end && text.end[-1] == '.') text.end--;
        place = nc_find(text, similar);
    }
    return place < 0 ? (double) NAN : place;
}
"""
_WORDS = f"""
static void nc_words(int column, const char *cell, const nc_lexicon *words, float *x) {{
    nc_text text = nc_trimmed(nc_whole(cell)), word = {{text.begin, text.begin}};
    for (int i = nc_start[column]; i < nc_start[column + 1]; i++) x[i] = 0;
    for (int goes_on = nc_find(text, &nc_missing) < 0; goes_on;) {{
        int32_t code = nc_next(&text);
        int is_letter = nc_rank(nc_word_edges, (int) (sizeof nc_word_edges / sizeof *nc_word_edges), code) % 2;
        if (is_letter) word.end = text.begin;
        if (is_letter && code != {ord(DOTTED_I)}) continue; /* the lower case of a dotted I ends with a mark */
        int place = word.begin < word.end ? nc_find(word, words) : -1;
        if (place >= 0) x[nc_start[column] + place] = 1;
        word.begin = word.end = text.begin;
        goes_on = code != 0;
    }}
    nc_weigh(column, x);
}}
"""


def member_names(encoding: Encoding) -> list[str]:
    return members((column.name for column in encoding.columns), "_".join, _RESERVED)


def struct(encoding: Encoding, prefix: str) -> Iterator[str]:
    yield '\n/* A raw row. Set every member: NAN, NULL and "" are missing values. Text is UTF-8. */\ntypedef struct {'
    for column, name in zip(encoding.columns, member_names(encoding), strict=True):
        yield f"{INDENT}{'const char *' if takes_text(column) else 'double '}{name}; /* {rows.described(column)} */"
    yield f"}} {prefix}_row;"


def encoder(encoding: Encoding, prefix: str) -> Iterator[str]:
    """Defines `nc_encode`."""
    columns, statements = encoding.columns, []
    for name, values in rows.tables(encoding).items():
        is_whole = values.dtype.kind == "i"
        yield from table("int32_t" if is_whole else "double", name, map(str if is_whole else _double, values.tolist()))
    yield rows.functions(encoding, modifiers="static", inputs="float *x", math="", cast="(float) ")
    if any(map(takes_text, columns)):
        yield from (_TEXT, *_lexicon("nc_missing", spellings.missing_spellings()))
    if any(isinstance(column, Category) for column in columns):
        yield _CATEGORY
    if any(isinstance(column, Words) for column in columns):
        yield from (*table("int32_t", "nc_word_edges", map(str, spellings.word_characters())), _WORDS)
    for index, (column, name) in enumerate(zip(columns, member_names(encoding), strict=True)):
        value = f"row->{name}"
        statements += [f"if (!nc_is_utf8({value})) return 0;"] * takes_text(column)
        if isinstance(column, Words):
            yield from _lexicon(f"nc_words{index}", spellings.vocabulary(column))
            statements.append(f"nc_words({index}, {value}, &nc_words{index}, x);")
            continue
        if isinstance(column, Category):
            yield from _lexicon(f"nc_exact{index}", exact := spellings.exact_names(column))
            yield from _lexicon(f"nc_similar{index}", spellings.similar_names(column))
            value = f"nc_category({value}, &nc_exact{index}, &nc_similar{index}, {exact.places.get(MISSING, -1)})"
        statements.append(f"if (!nc_put({index}, {value}, x)) return 0;")
    yield f"\nstatic int nc_encode(const {prefix}_row *row, float *x) {{"
    yield from (*(INDENT + line for line in (*statements, "return 1;")), "}")


def table(kind: str, name: str, items: Iterable[str]) -> Iterator[str]:
    """C has no empty arrays, so such a one gets a zero."""
    texts = list(items) or ["{0, 0}" if kind == "nc_entry" else "0"]
    yield f"static const {kind} {name}[] = {{"
    yield from (INDENT + ",".join(texts[start : start + 8]) + "," for start in range(0, len(texts), 8))
    yield "};"


def _double(value: float) -> str:
    return repr(value) if math.isfinite(value) else "NAN" if math.isnan(value) else "-" * (value < 0) + "INFINITY"


def _lexicon(name: str, lexicon: Lexicon) -> Iterator[str]:
    entries = [f"{{{c_string(key)}, {place}}}" for key, place in sorted(lexicon.places.items()) if "\0" not in key]
    letters = sorted(lexicon.letters.items())
    yield from table("nc_entry", f"{name}_keys", entries)
    for side, part in enumerate(("from", "to")):
        yield from table("int32_t", f"{name}_{part}", (str(ord(pair[side])) for pair in letters))
    parts = f"{name}_keys, {len(entries)}, {name}_from, {name}_to, {len(letters)}, {int(lexicon.has_final_sigma)}"
    yield f"static const nc_lexicon {name} = {{{parts}}};"


def checker(encoding: Encoding, prefix: str, outputs: Sequence[tuple[str, object]]) -> Iterator[str]:
    """Statements that answer each example of the file `rows`."""
    size, call = ("(steps)", "rows(row, steps") if encoding.sequence else ("", "row(row")
    yield 'FILE *rows = fopen("rows", "rb");\nwhile (fgetc(rows) != EOF) {\nint steps = number(rows);'
    yield f"float *work = calloc({prefix.upper()}_ROW_WORK_SIZE{size}, sizeof(float));"
    yield from (f"float *{name} = calloc({size}, sizeof(float));" for name, size in outputs)
    yield f"{prefix}_row *row = calloc(steps, sizeof *row);\nfor (int t = 0; t < steps; t++) {{"
    for column, name in zip(encoding.columns, member_names(encoding), strict=True):
        yield f"row[t].{name} = {'cell(rows)' if takes_text(column) else 'strtod(cell(rows), NULL)'};"
    yield f"}}\nif ({prefix}_predict_{call}, {', '.join(name for name, _ in outputs)}, work)) {{"
    yield 'fputs("it refuses the probe rows", stderr);\nreturn 1;\n}'
    yield from (*(f"fwrite({name}, sizeof(float), {size}, answers);" for name, size in outputs), "}")


READERS = """static int number(FILE *rows) {
int value = 0;
for (int i = 0; i < 4; i++) value = value << 8 | fgetc(rows);
return value;
}
static char *cell(FILE *rows) {
int length = number(rows);
char *text = calloc(length + 1, 1);
fread(text, 1, length, rows);
return text;
}"""
