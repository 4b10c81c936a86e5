"""Writing users' files safely: whole or not at all, and never over an input or what someone else wrote."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from netconf.diagnostics import Diagnostic, Location, NetconfError, error, option

StrPath = str | os.PathLike[str]

_MARK_REACH = 1000  # bytes from either end of a file


class WriteError(NetconfError):
    """The disk is full, or the place is missing or forbidden. The same content may fit elsewhere."""


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` when the block ends, and leaves no trace if the block fails."""
    target = Path(path)
    with writing(path), target.open("wb") if _is_special(target) else _replacing(target.resolve()) as file:
        yield file


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Turns a failure to write `path` into a message."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as problem:
        raise _unwritable(path, problem.strerror or str(problem)) from problem


def _is_special(target: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, must be written to and not replaced."""
    return target.exists() and not target.is_file()


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    temporary = target.with_name(f".netconf-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """UTF-8, with the line ends that `text` has."""
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def require_writable(output: StrPath, size: int = 1) -> None:
    """Fails unless `size` bytes can be written there. It tries, since neither permissions nor free space tell."""
    target = Path(output)
    with writing(output):
        if target.is_dir():
            raise _unwritable(output, "it is a folder")
        if not target.parent.is_dir():
            raise _unwritable(output, f"there is no folder {target.parent}")
        if not _is_special(target):
            with tempfile.TemporaryFile(dir=target.resolve().parent) as trial:
                trial.write(bytes(size))


def refuse_overwriting(output: StrPath, inputs: Iterable[StrPath | None]) -> None:
    """Fails if `output` is one of `inputs` under any name, or cannot be written. Call it before the work begins."""
    require_writable(output)
    target = Path(output)
    if not target.is_file():
        return
    for source in inputs:
        if source is not None and Path(source).exists() and target.samefile(source):
            raise error(
                "N691",
                f"the output would overwrite the input {os.fspath(source)}",
                help="give the output another name",
                location=Location(os.fspath(output)),
            )


def has_content(path: Path) -> bool:
    """Whether anything would be lost by writing there."""
    return path.is_file() and path.stat().st_size > 0


def is_foreign(path: Path, mark: bytes) -> bool:
    """Whether the file has content, and lacks the `mark` that netconf leaves near the start or end of its own."""
    with writing(path):
        if not has_content(path):
            return False
        with path.open("rb") as file:
            head = file.read(_MARK_REACH)
            file.seek(-len(head), os.SEEK_END)
            return mark not in head and mark not in file.read()


def in_the_way(path: StrPath, what: str = "a file that netconf did not write") -> NetconfError:
    remedy = f"give the output another name, or pass {option('force', True)} to replace the file"
    return error("N326", f"the output would replace {what}", help=remedy, location=Location(os.fspath(path)))


def _unwritable(path: StrPath, reason: str) -> WriteError:
    remedy = "name a file in a folder that exists, has room and may be written to"
    message, location = f"cannot write the file: {reason}", Location(os.fspath(path))
    return WriteError(Diagnostic("N690", "error", message, help=remedy, location=location))
