import os
import stat

import pytest

from netconf import NetconfError
from netconf.files import atomic_write, refuse_overwriting, write_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "model.zip"
    target.write_text("old")

    def fail():
        with atomic_write(target) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_text() == "old"


def test_permissions_are_ordinary_or_those_of_the_file_replaced(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "private").touch(0o600)
    for name in ("new", "private"):
        write_text(tmp_path / name, "text")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600


def test_a_link_is_written_through_and_a_pipe_is_written_to(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_text(tmp_path / "link", "text")
    assert (tmp_path / "target").read_text() == "text"

    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_text(tmp_path / "pipe", "text")
    assert os.read(reader, 10) == b"text"
    os.close(reader)


def test_a_place_that_cannot_be_written_is_a_diagnostic(tmp_path):
    for target in (tmp_path, tmp_path / "absent/model.zip"):
        with pytest.raises(NetconfError, match="N690"):
            write_text(target, "text")
        with pytest.raises(NetconfError, match="N690"):
            refuse_overwriting(target, [])


def test_an_input_is_not_overwritten_under_any_name(tmp_path):
    source = tmp_path / "net.json"
    source.touch()
    (tmp_path / "alias").symlink_to(source)
    refuse_overwriting(tmp_path / "other.json", [source, None])
    with pytest.raises(NetconfError, match="N691"):
        refuse_overwriting(tmp_path / "alias", [tmp_path / "absent", source])
