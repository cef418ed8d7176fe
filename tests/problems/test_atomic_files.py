import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from casemill_core.atomic_files import replacing


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755], ids=oct)
def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path, mode):
    file, link = tmp_path / ("я" * 127), tmp_path / "link"
    file.write_text("old")
    file.chmod(mode)
    link.symlink_to(file)
    with replacing(link) as stream:
        stream.write(b"new")
        assert {stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()} == {mode}
    assert (link.is_symlink(), file.read_text()) == (True, "new")
    assert stat.S_IMODE(file.stat().st_mode) == mode


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    file = tmp_path / "out"
    file.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(file) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out", "old")]


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_bytes)
        with replacing(pipe) as stream:
            stream.write(b"through")
        assert read.result() == b"through"
    assert pipe.is_fifo()
