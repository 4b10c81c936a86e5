"""The database that holds studies, and locks that all its users see.

The system or the server drops the locks of a process that dies. So a running trial whose lock is free has lost its
worker, and no heartbeat has to be waited for. Optuna's own claims are not atomic on SQLite.
"""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy
from filelock import FileLock, Timeout
from optuna.exceptions import OptunaError, StorageInternalError
from optuna.storages import RDBStorage

from netconf.diagnostics import Location, NetconfError, error

# Without the probes, the lock of a machine that has lost its power would stay for two hours.
_TRY_LOCK = """SELECT pg_try_advisory_lock(:key),
    set_config('tcp_keepalives_idle', '30', false), set_config('tcp_keepalives_interval', '10', false)"""
_URLS = "write sqlite:///FILE or postgresql+psycopg://USER:PASSWORD@HOST/DATABASE"


class Database:
    """Optuna's storage in SQLite or PostgreSQL, with named locks. No message holds the URL's password."""

    def __init__(self, address: str | Path, *, read_only: bool = False) -> None:
        self._url = (
            sqlalchemy.URL.create("sqlite", database=str(address)) if isinstance(address, Path) else _url(address)
        )
        self._file = Path(self._url.database or "") if self._url.get_backend_name() == "sqlite" else None
        shown = self._url.set(query={}).render_as_string(hide_password=True)
        self.location = Location(str(self._file or shown))
        with self.failing_clearly():
            try:
                self._server = sqlalchemy.create_engine(
                    self._url, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT"
                )
            except ImportError as missing:
                raise self.refusal(f"the driver `{missing.name}` is not installed", "install it with pip") from None
            with nullcontext() if read_only else self.exclusively():  # it may create its tables
                self.optuna = self._open(read_only)

    def _open(self, read_only: bool) -> RDBStorage:
        url, options = self._url.render_as_string(hide_password=False), dict[str, Any](pool_pre_ping=True)
        if self._file:  # whose name may hold what a URL cannot
            file = f"{self._file.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}"
            url = "sqlite:///study"
            options = {"creator": lambda: sqlite3.connect(file, timeout=600, check_same_thread=False, uri=True)}
        return RDBStorage(url, options, skip_table_creation=read_only)

    def try_lock(self, name: str, held: ExitStack) -> bool:
        """Takes the lock, if it is free, until `held` closes."""
        key = int(hashlib.sha256(f"netconf {name}".encode()).hexdigest()[:15], 16)
        with ExitStack() as attempt:
            if self._file:
                folder = self._file.with_name(f".{self._file.name}.locks")
                folder.mkdir(exist_ok=True)
                try:
                    attempt.enter_context(FileLock(folder / f"{key:x}", blocking=False))
                except Timeout:
                    return False
            else:
                connection = attempt.enter_context(self._server.connect())
                if not connection.scalar(sqlalchemy.text(_TRY_LOCK), {"key": key}):
                    return False
            held.push(attempt.pop_all())
        return True

    @contextmanager
    def exclusively(self, name: str = "") -> Iterator[None]:
        with ExitStack() as held:
            while not self.try_lock(name, held):
                time.sleep(0.05)
            yield

    @contextmanager
    def failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:  # of the output
            raise
        except (sqlalchemy.exc.SQLAlchemyError, OptunaError, OSError) as problem:
            cause = problem.__cause__ if isinstance(problem, StorageInternalError) else problem
            reason = str(getattr(cause, "orig", None) or cause).partition("\n")[0]
            for secret in filter(None, (self._url.password, *self._url.normalized_query.get("password", ()))):
                reason = reason.replace(secret, "***").replace(quote(secret, safe=""), "***")
            remedy = "check that it can be reached and written to, and try again: finished trials are kept"
            raise self.refusal(f"cannot use the study's storage: {reason}", remedy) from None

    def refusal(self, message: str, remedy: str) -> NetconfError:
        return error("N752", message, help=remedy, location=self.location)


def _url(address: str) -> sqlalchemy.URL:
    """A URL that cannot be parsed is not quoted, since any part of it may be the password."""
    if address.startswith(("mysql", "mariadb")):
        remedy = "copy the study to PostgreSQL or SQLite with `optuna.copy_study`; `netconf explain N752` shows how"
        raise error("N752", "studies can no longer be stored in MySQL or MariaDB", help=remedy)
    with suppress(sqlalchemy.exc.ArgumentError, ValueError):
        url = sqlalchemy.make_url(address)
        is_file = url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:")
        if is_file or (url.get_backend_name() == "postgresql" and address.count("@") < 2):
            return url
    notes = ["an @ in a password is written %40"]
    raise error("N752", "the storage is no URL of a SQLite file or of PostgreSQL", notes=notes, help=_URLS)
