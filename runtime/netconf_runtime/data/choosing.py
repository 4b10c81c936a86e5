"""Which columns of a table are the features, and of what kinds: as the model, the options or a guess say."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from netconf.diagnostics import Diagnostic, NetconfError, error, option, raise_errors
from netconf.pipeline.columns import Category, Column, Ignore, Number
from netconf.pipeline.recipe import Columns
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.data.fields import MOST_REPORTED, Field
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pipeline.guessing import Guess
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.readers.table import Table

MOST_TRIED = 64  # choices among the doubtful columns


def adopt_names(table: Table, known: Metadata) -> None:
    """Gives the table the training table's column names, by position, if either has no header."""
    if not (known.layout and known.features) or (table.header and known.layout.header):
        return
    features = tuple(column.name for column in known.features)
    if table.header and not table.files and set(features) <= set(table.names):
        return  # a frame whose columns are called by their numbers
    labels = set() if known.layout.labels_apart else {column.name for column in known.labels}
    unlabelled = tuple(name for name in known.layout.columns if name not in labels)
    for names in (known.layout.columns, unlabelled, features):
        if len(names) == len(table.names):
            table.names = names
            return
    raise error(
        "N504",
        f"the table has {len(table.names)} columns, and there is no header by which to match them",
        notes=[
            f"the model was trained on a table with {len(known.layout.columns)}, of which {len(features)} are features"
        ],
        help="give the columns of the training table, with or without the labels",
        location=table.location,
    )


def known_indices(table: Table, named: Sequence[int], columns: Sequence[Column], keyword: str) -> Sequence[int]:
    """Where the table has a model's columns: under their own names, unless others are `named` in their place."""
    wanted = listed(column.name for column in columns)
    if named and len(named) != len(columns):
        problem = f"{len(named)} columns are named in place of the model's {wanted}"
        raise error("N506", problem, help="name one for each, in that order", location=table.location)
    found: Sequence[int | None] = named or [table.lookup(column.name) for column in columns]
    if lacking := [column.name for column, index in zip(columns, found, strict=True) if index is None]:
        has = f"the columns are {listed(table.names)}" if table.header else "the first row is read as data"
        remedy = f"the model was trained with {wanted}: use the same header, or name its columns with {option(keyword)}"
        raise error("N504", f"there is no column {listed(lacking)}", notes=[has], help=remedy, location=table.location)
    return [index for index in found if index is not None]


def known_features(table: Table, options: DataOptions, known: Metadata) -> tuple[list[Field], list[Diagnostic]]:
    indices = known_indices(table, table.find(options.features), known.features, "features")
    message = f"is read despite {option('ignore')}, since the model was trained with it"
    remedy = "to do without it, train a new model"
    warnings = [
        Diagnostic("N511", "warning", f"{table.describe(index)} {message}", help=remedy, location=table.location)
        for index in sorted(found_among(table, options.ignore).intersection(indices))
    ]
    return list(map(Field, indices, known.features)), warnings


def found_among(table: Table, columns: Columns) -> set[int]:
    """Those of an option's columns that this table has. It may well name those of another."""
    names, found = [columns] if isinstance(columns, str | int) else columns, set[int]()
    for name in (part for each in names for part in {str(each), *str(each).split(",")}):
        with suppress(NetconfError):
            found.update(table.find(name))
    return found


def stated_features(table: Table, options: DataOptions, taken: Sequence[int]) -> dict[int, Column | None]:
    """The features by their indices, with None for those whose kind must be guessed. Options override a recipe."""
    stated: dict[int, Column | None] = {}
    problems: list[Diagnostic] = []
    for name, column in options.columns.items():
        try:
            stated |= dict.fromkeys(table.find(name), column)
        except NetconfError as problem:
            problems += () if isinstance(column, Ignore) else problem.diagnostics
    raise_errors(problems[:MOST_REPORTED])
    named, left_out = table.find(options.features), {*taken, *table.find(options.ignore)}
    stated |= {
        index: Category() for index in table.find(options.categorical) if not isinstance(stated.get(index), Category)
    }
    if named:
        return {index: None if isinstance(stated.get(index), Ignore) else stated.get(index) for index in named}
    chosen = (index for index, name in enumerate(table.names) if name and index not in left_out)
    return {index: stated.get(index) for index in chosen if not isinstance(stated.get(index), Ignore)}


def as_guessed(guesses: Mapping[int, Guess], is_named: bool, is_alone: bool) -> dict[int, Column]:
    """What `init` writes. Features that the user has named are never ignored, nor the numbers that are all there is.

    `is_alone` says that the table has no features but these.
    """
    if not is_named and all(isinstance(guess.column, Ignore) for guess in guesses.values()) and is_alone:
        return {i: guess.plain if isinstance(guess.plain, Number) else guess.column for i, guess in guesses.items()}
    return {
        index: (guess.plain or Category()) if is_named and isinstance(guess.column, Ignore) else guess.column
        for index, guess in guesses.items()
    }


def for_series(chosen: Mapping[int, Column], options: DataOptions) -> dict[int, Column]:
    """A series fills its gaps from the past, and flags none. A forecast has no normalizer to scale its numbers."""
    number = Number(flag=False, scale="none" if options.window is not None else "robust")
    return {index: number if isinstance(column, Number) else column for index, column in chosen.items()}


def for_a_fixed_size(guesses: Mapping[int, Guess], is_named: bool) -> Iterator[dict[int, Column]]:
    """Choices for a network that has no recipe, the likeliest first.

    The first is how DL4J's users feed a table. Its size may show that it also takes IDs, or flags for missing values.
    """
    plain = {index: guess.plain or Ignore() for index, guess in guesses.items()}
    doubtful = [index for index, guess in guesses.items() if guess.is_doubtful and not is_named]
    some = (itertools.combinations(doubtful, count) for count in range(len(doubtful)))
    for kept in itertools.islice(itertools.chain.from_iterable(some), MOST_TRIED):
        yield plain | {index: Ignore() for index in doubtful if index not in kept}
    yield plain
    yield {
        i: Ignore() if i in doubtful else Number() if isinstance(each, Number) else each for i, each in plain.items()
    }


def remarks(table: Table, guesses: Mapping[int, Guess], chosen: Mapping[int, Column]) -> Iterator[Diagnostic]:
    """On each column that is left out, or that is read though it seems to be an ID."""
    left_out = [index for index, column in chosen.items() if isinstance(column, Ignore)]
    shown, others = left_out[:MOST_REPORTED], left_out[MOST_REPORTED:]
    for index in shown:
        guess = guesses[index]
        reason = guess.reason if isinstance(guess.column, Ignore) else "the network has no room for it"
        more = (f"so are {len(others):,} more",) if others and index == shown[-1] else ()
        yield Diagnostic(
            "N510", "note", f"{table.describe(index)} is left out: {reason}", notes=more, location=table.location
        )
    for index, column in chosen.items():
        if isinstance(column, Number) and guesses[index].is_doubtful:
            message = f"{table.describe(index)} is a feature, though {guesses[index].reason}"
            remedy = f"unless that is meant, pass {option('ignore', table.names[index])}, and make the input smaller"
            yield Diagnostic("N511", "warning", message, help=remedy, location=table.location)
