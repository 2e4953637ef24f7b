import errno
import os
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ptclisp.analysis.store.publication.destinations import DestinationError
from ptclisp.analysis.store.publication.new_file import NewFile, new_directory
from ptclisp.analysis.store.publication.separation import DirectoryConflict, require_separate


def refusal(path, role="result", **options):
    with pytest.raises(DestinationError) as caught:
        NewFile(path, role, **options)
    return caught.value


def test_a_file_appears_whole_and_only_when_published(tmp_path):
    file = NewFile(tmp_path / "résumé 1.json", "result")
    file.write(b"[1,")
    assert not file.path.exists()
    file.publish(b"2]")
    assert file.path.read_bytes() == b"[1,2]"
    assert os.listdir(tmp_path) == ["résumé 1.json"]


def test_a_private_file_is_0600_before_it_has_content(tmp_path):
    before = os.umask(0)
    try:
        with NewFile(tmp_path / "out", "result", private=True):
            (hidden,) = tmp_path.iterdir()
            assert (stat.S_IMODE(hidden.stat().st_mode), hidden.stat().st_size) == (0o600, 0)
    finally:
        os.umask(before)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("make", [lambda p: p.write_text("old"), lambda p: p.symlink_to("gone"), os.mkdir])
def test_whatever_holds_the_name_is_left_alone(tmp_path, make):
    make(tmp_path / "out")
    before = (tmp_path / "out").lstat()
    assert refusal(tmp_path / "out").code == "destination_exists"
    assert (tmp_path / "out").lstat() == before
    assert os.listdir(tmp_path) == ["out"]


def test_a_file_that_appears_meanwhile_wins_and_the_work_is_kept(tmp_path):
    file = NewFile(tmp_path / "out", "result")
    file.path.write_text("theirs")
    with pytest.raises(DestinationError) as caught:
        file.publish(b"ours")
    (kept,) = tmp_path.glob(".ptc-private-*")
    assert (caught.value.code, caught.value.exit_status) == ("destination_collision", 7)
    assert str(kept) in caught.value.message
    assert (file.path.read_text(), kept.read_text()) == ("theirs", "ours")


def test_bad_places_are_refused_with_the_way_on(tmp_path):
    missing = refusal(tmp_path / "my results" / "out")
    assert missing.code == "result_directory_missing"
    assert f"mkdir -p '{tmp_path}/my results'" in missing.message
    (tmp_path / "file").touch()
    assert "is not a directory" in refusal(tmp_path / "file" / "out").message
    assert refusal(f"{tmp_path}/new/").code == "invalid_result_destination"
    assert refusal(tmp_path / ("x" * 300)).code == "result_destination_unavailable"
    assert os.listdir(tmp_path) == ["file"]


def test_private_data_is_not_written_under_a_directory_open_to_all(tmp_path):
    (tmp_path / "open" / "mine").mkdir(parents=True)
    (tmp_path / "open").chmod(0o777)
    path = tmp_path / "open" / "mine" / "out"
    unsafe = refusal(path, "inspection", private=True)
    assert unsafe.code == "inspection_destination_unsafe"
    assert f"chmod go-w {tmp_path}/open" in unsafe.message
    NewFile(path, "result").close()
    (tmp_path / "open").chmod(0o1777)
    NewFile(path, "inspection", private=True).publish(b"x")
    assert path.read_bytes() == b"x"


def test_moving_the_directory_does_not_redirect_the_file(tmp_path):
    (tmp_path / "a").mkdir()
    file = NewFile(tmp_path / "a" / "out", "result", private=True)
    (tmp_path / "a").rename(tmp_path / "b")
    (tmp_path / "a").mkdir()
    file.publish(b"x")
    assert (os.listdir(tmp_path / "a"), os.listdir(tmp_path / "b")) == ([], ["out"])


def test_of_many_racing_writers_exactly_one_gets_to_work(tmp_path):
    start = threading.Barrier(8)

    def write(path, content):
        start.wait()
        try:
            file = NewFile(path, "result")
        except DestinationError as error:
            assert error.code == "destination_exists"
            return None
        file.publish(content)
        return content

    with ThreadPoolExecutor(8) as pool:
        for round in range(30):
            path = tmp_path / str(round)
            winners = [w for w in pool.map(write, [path] * 8, [b"%d" % n for n in range(8)]) if w]
            assert winners == [path.read_bytes()]
    assert len(os.listdir(tmp_path)) == 30


def test_what_a_killed_writer_left_is_cleared_by_the_next(tmp_path):
    script = (
        "import os, sys; from ptclisp.analysis.store.publication.new_file import NewFile\n"
        "NewFile(sys.argv[1], 'result').write(b'half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "out"]).returncode == -9
    assert [file.read_bytes() for file in tmp_path.glob(".ptc-private-*")] == [b"half"]
    NewFile(tmp_path / "out", "result", private=True).publish(b"whole")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"out": b"whole"}
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o600


def test_short_writes_are_completed_and_a_failed_one_is_taken_back(tmp_path, monkeypatch):
    write, room = os.write, [10]

    def dribble(descriptor, data):
        if not room[0]:
            raise OSError(errno.ENOSPC, "No space left on device")
        room[0] -= 1
        return write(descriptor, data[:1])

    with NewFile(tmp_path / "log", "trace") as file, monkeypatch.context() as patch:
        file.reveal()
        patch.setattr(os, "write", dribble)
        file.write(b"first\n")
        with pytest.raises(DestinationError, match="No space left"):
            file.write(b"second\n")
    assert file.path.read_bytes() == b"first\n"


def test_a_directory_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_directory(tmp_path / "new", "project") as hidden:
        (hidden / "a").touch()
        raise KeyboardInterrupt
    assert os.listdir(tmp_path) == []

    with pytest.raises(DestinationError), new_directory(tmp_path / "new", "project") as hidden:
        (hidden / "ours").touch()
        (tmp_path / "new" / "theirs").mkdir(parents=True)
    assert [path.name for path in tmp_path.rglob("*")] == ["new", "theirs"]


@pytest.mark.parametrize(
    "left, right, relation",
    [("a", "link", "same"), ("a", "link/in", "left_contains_right"), ("a/in", ".", "right_contains_left")],
)
def test_overlapping_directories_are_found_through_links(tmp_path, left, right, relation):
    (tmp_path / "a" / "in").mkdir(parents=True)
    (tmp_path / "ab").mkdir()
    (tmp_path / "link").symlink_to("a")
    require_separate({"one": tmp_path / "a", "two": tmp_path / "ab"})
    with pytest.raises(DirectoryConflict) as caught:
        require_separate({"one": tmp_path / left, "two": tmp_path / right})
    assert (caught.value.left_role, caught.value.right_role, caught.value.relation) == (
        "one",
        "two",
        relation,
    )
