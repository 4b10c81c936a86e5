"""Writing users' files safely: whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from netconf.diagnostics import Location, NetconfError, error

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` when the block ends, and leaves no trace if the block fails."""
    target = Path(path)
    try:
        # A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        is_special = target.exists() and not target.is_file()
        with target.open("wb") if is_special else _replacing(target.resolve()) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as problem:
        raise _unwritable(path, problem.strerror or str(problem)) from problem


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


def refuse_overwriting(output: StrPath, inputs: Iterable[StrPath | None]) -> None:
    """Fails if `output` is one of `inputs` under any name, or has nowhere to go. Call it before the work begins."""
    target = Path(output)
    if target.is_dir():
        raise _unwritable(output, "it is a folder")
    if not target.parent.is_dir():
        raise _unwritable(output, f"there is no folder {target.parent}")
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


def _unwritable(path: StrPath, reason: str) -> NetconfError:
    return error(
        "N690",
        f"cannot write the file: {reason}",
        help="name a file in a folder that exists, has room and may be written to",
        location=Location(os.fspath(path)),
    )
