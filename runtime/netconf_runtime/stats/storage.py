"""A run's statistics in SQLite: in its folder, or in a database that goes with the process.

With a write-ahead log, readers never wait for the writer, and a kill loses only what was not committed.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from netconf.diagnostics import Location, NetconfError, error
from netconf_runtime.backend import Array

VERSION = 1
FILE_NAME = "stats.sqlite"
SCORE = np.dtype("<f4")
CHUNK = 1000  # scores in a row, whose mean and extremes spare a reader of a long run the scores themselves

# A new file has nothing to lose, and waiting for the disk would be the larger part of recording a short run.
_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE scores (iteration INTEGER PRIMARY KEY, count INTEGER, mean REAL, low REAL, high REAL, scores BLOB);
CREATE TABLE samples (number INTEGER PRIMARY KEY, iteration INTEGER, arrays BLOB, signals BLOB);
CREATE TABLE epochs (number INTEGER PRIMARY KEY, iteration INTEGER, score REAL, validation REAL);
CREATE TABLE pace (number INTEGER PRIMARY KEY, iteration INTEGER, seconds REAL, examples INTEGER, memory INTEGER);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class StatsDatabase:
    """A database that threads may share. Its file is not touched before the first transaction."""

    def __init__(self, path: Path | None = None, *, read_only: bool = False) -> None:
        self.path, self._read_only = path, read_only
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connect() as connection:
                connection.execute("BEGIN")
                yield connection
        except (sqlite3.Error, OSError) as problem:
            if self._read_only:
                raise self.damaged(problem) from None
            remedy = "name a folder that has room and may be written to"
            raise self.refusal(f"cannot record the statistics: {problem}", remedy) from None

    def close(self) -> None:
        """Leaves a single file, which opens even where nothing may be written. A database in memory stays open."""
        with self._lock:
            if self.path and self._connection:
                with suppress(sqlite3.Error):  # a reader has it open, and the log is as sound
                    self._connection.executescript("PRAGMA busy_timeout = 100; PRAGMA journal_mode = DELETE")
                self._connection.close()
                self._connection = None

    def copy_to(self, path: Path) -> None:
        with self.transaction() as db, closing(sqlite3.connect(path)) as copy:
            db.commit()  # SQLite copies no database in the middle of a transaction that may write
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")

    def refusal(self, message: str, remedy: str) -> NetconfError:
        return error("N720", message, help=remedy, location=Location(str(self.path)) if self.path else None)

    def damaged(self, cause: Exception) -> NetconfError:
        remedy = "give the folder of a run that `netconf fit --run FOLDER` wrote, copied whole"
        return self.refusal(f"cannot read the statistics: {str(cause).splitlines()[0]}", remedy)

    def _connect(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        if self.path and not self._read_only:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        # With no name, SQLite keeps the database in memory until it outgrows the cache.
        address = f"{self.path.resolve().as_uri()}?mode={'ro' if self._read_only else 'rwc'}" if self.path else ""
        connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise self.refusal("a later netconf recorded this run", "upgrade netconf")
            if not self._read_only:
                connection.executescript("PRAGMA journal_mode = WAL" if version else _SCHEMA)
                connection.executescript("PRAGMA synchronous = NORMAL")
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection


def put_fact(db: sqlite3.Connection, name: str, value: object) -> None:
    db.execute("REPLACE INTO facts VALUES (?, ?)", (name, to_json(value, inf_nan_mode="null").decode()))


def get_fact(db: sqlite3.Connection, name: str) -> str | None:
    row = db.execute("SELECT json FROM facts WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def add_scores(db: sqlite3.Connection, first: int, scores: list[float]) -> None:
    """Store the scores from iteration `first` on. The last row is filled up first, so that rows stay few."""
    with np.errstate(all="ignore"):
        values = np.array(scores, SCORE)
    last = db.execute("SELECT iteration, count, scores FROM scores ORDER BY iteration DESC LIMIT 1").fetchone()
    if last and last[0] + last[1] == first and last[1] < CHUNK:
        first, values = last[0], np.concatenate([np.frombuffer(last[2], SCORE), values])
    for start in range(0, len(values), CHUNK):
        _put_chunk(db, first + start, values[start : start + CHUNK])


def _put_chunk(db: sqlite3.Connection, first: int, values: Array) -> None:
    figures = float(values.sum(dtype=np.float64)) / len(values), float(values.min()), float(values.max())
    db.execute("REPLACE INTO scores VALUES (?, ?, ?, ?, ?, ?)", (first, len(values), *figures, values.tobytes()))


def rewind(db: sqlite3.Connection, iteration: int, epoch: int) -> None:
    """Forgets what came after the network from which training goes on."""
    db.execute("DELETE FROM scores WHERE iteration >= ?", (iteration,))
    for first, scores in db.execute(
        "SELECT iteration, scores FROM scores WHERE iteration + count > ?", (iteration,)
    ).fetchall():
        _put_chunk(db, first, np.frombuffer(scores, SCORE)[: iteration - first])
    db.execute("DELETE FROM samples WHERE iteration >= ?", (iteration,))
    db.execute("DELETE FROM pace WHERE iteration > ?", (iteration,))
    db.execute("DELETE FROM epochs WHERE number > ?", (epoch,))
    db.execute("DELETE FROM facts WHERE name = 'evaluations'")
