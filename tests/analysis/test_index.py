"""The index may change how long an opening takes, and nothing else."""

import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import orjson
import pytest

from ptclisp.analysis import OPERATOR, PROFILE, open_traces, verify
from ptclisp.analysis.store.files import Directory
from ptclisp.analysis.store.traces import cache, capture, index
from ptclisp.analysis.store.traces.columns import pack_runs, unpack_runs
from ptclisp.analysis.store.traces.reading import read_trace


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    """The folder of indexes, with any directory of three files counting as a large one."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(capture, "PROFILE", PROFILE._replace(files=2))
    return tmp_path / "cache/ptclisp/indexes"


def varied(store, number):
    chance = random.Random(number)
    labels = {"name": chance.choice(["é", "b", None]), "tags": dict.fromkeys(chance.sample("abc", 2), "x")}
    story = store.story(
        number, second=number % 600, trace_id=chance.choice([None, f"t{number}"]), labels=labels
    )
    story.begin()
    for _ in range(chance.randrange(4)):
        usage = chance.choice([None, {"input": chance.randrange(2**53), "total_cost": 0.5}, {}])
        route = {"alias": chance.choice("mn"), "installation_revision": "v1", "usage": usage}
        status = chance.choice(["ok", "error"])
        story.call("llm-request", {}, {"status": status}, mission=chance.choice([None, "a", "b"]), **route)
    return chance.choice([story.fail, lambda: story.finish(1), lambda: story])()


def settle():
    time.sleep(0.12)


@pytest.fixture
def stories(store, indexes):
    """Six runs, indexed."""
    made = [varied(store, number) for number in range(5)] + [store.story(5).begin().stop()]
    store.save(*made)
    settle()
    store.public()
    return made


def answers(evidence):
    runs = list(evidence.all_runs(view="full"))
    activity = [list(evidence.items(run["run_id"], "activity")) for run in runs]
    return runs, activity, evidence.counters(), evidence.counters(mission_name="a"), evidence.snapshot_hash


def files_read(store, **options):
    """How many files an opening reads. Its answers must be those of an opening with no index."""
    steps = []
    evidence = store.public(progress=lambda *step: steps.append(step), **options)
    assert answers(evidence) == answers(store.public(**options | {"index": False}))
    return len(steps)


@pytest.mark.parametrize("count", [0, 1, 300])
def test_summaries_survive_their_columns(store, count):
    runs = [read_trace(varied(store, number).trace()).runs[0] for number in range(count)]
    assert repr(unpack_runs(orjson.loads(orjson.dumps(pack_runs(runs))))) == repr(runs)


def test_a_second_opening_reads_no_file(store, stories, indexes):
    assert files_read(store) == 0
    (file,) = indexes.iterdir()
    assert [path.stat().st_mode & 0o777 for path in (file, indexes, indexes.parent)] == [0o600, 0o700, 0o700]


def test_a_directory_is_large_once_no_profile_would_admit_it(store, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for count, made in ((PROFILE.files, 0), (PROFILE.files + 1, 1)):
        for story in map(store.story, range(count)):
            store.trace_path(story).write_bytes(story.trace())
        settle()
        store.public()
        assert len(list(tmp_path.glob("home/.cache/ptclisp/indexes/*"))) == made


@pytest.mark.parametrize("change", ["disguised", "replaced", "grown", "removed", "added", "twin", "link"])
def test_a_changed_file_is_never_taken_from_the_index(store, stories, change):
    path, spare = store.trace_path(stories[5]), store.root / "spare"
    before, edited = path.stat(), path.read_bytes().replace(b'"ok"', b'"no"')
    counters = store.public().counters(status="ok")
    spare.write_bytes(edited)
    {
        "disguised": lambda: path.write_bytes(edited),
        "replaced": lambda: spare.replace(path),
        "grown": lambda: path.write_bytes(path.read_bytes() + b"{"),
        "removed": path.unlink,
        "added": lambda: store.save(store.story(9).stop()),
        "twin": lambda: store.save(store.story(9, trace_id=stories[5].trace_id).stop()),
        "link": lambda: (path.unlink(), path.symlink_to(spare)),
    }[change]()
    if change in ("disguised", "replaced"):
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert files_read(store) == (change != "removed")
    assert store.public().counters(status="ok")["runs"] == counters["runs"] + (1 if change == "added" else -1)
    settle()
    store.public()
    assert files_read(store) == (change in ("grown", "link"))


@pytest.mark.parametrize(("fraction", "age_ms", "read"), [(7, 5, 3), (7, 500, 0), (0, 1900, 3), (0, 4000, 0)])
def test_a_file_from_the_tick_of_the_inventory_is_not_indexed(
    store, indexes, monkeypatch, fraction, age_ms, read
):
    stamp, find = 1_800_000_000 * 10**9 + fraction, Directory.find
    monkeypatch.setattr(Directory, "find", lambda *given: find(*given)._replace(changed=stamp))
    monkeypatch.setattr(time, "time_ns", lambda: stamp + age_ms * 10**6)
    store.save(*map(store.story, range(3))).public()
    assert files_read(store) == read


def test_events_are_proved_by_their_digest_when_they_are_read(store, stories, indexes, refused):
    story, evidence = stories[5], store.public()
    path, expected = store.trace_path(story), answers(evidence)
    path.write_bytes(story.trace() + b"later growth")
    assert answers(evidence) == expected
    path.write_bytes(story.trace().replace(b'"ok"', b'"no"'))
    with refused("source_changed", path.name):
        evidence.open(story.run_id)
    assert list(indexes.iterdir()) == []
    path.unlink()
    with refused("source_changed", path.name):
        evidence.open(story.run_id)


def test_artifacts_pair_with_indexed_traces(store, indexes):
    store.save(*map(store.rich, range(3)))
    settle()
    with store.private() as first, store.private() as second:
        assert list(first.items(store.ref(1), "turns")) == list(second.items(store.ref(1), "turns")) != []
    assert files_read(store) == 0


def test_nothing_of_a_private_trace_is_kept(store, stories, indexes):
    store.save(store.story("secret-run", labels={"name": "secret-name"}).stop(), private=True)
    shutil.rmtree(indexes)
    settle()
    store.public(private=True)
    assert b"secret" not in next(indexes.iterdir()).read_bytes()
    assert [files_read(store, private=grant) for grant in (True, False, "only")] == [1, 0, 1]


def test_each_directory_has_its_own_index(store, stories, indexes):
    (own,) = indexes.iterdir()
    copy = shutil.copytree(store.traces, store.root / "copy")
    settle()
    open_traces(copy)
    (other,) = set(indexes.iterdir()) - {own}
    other.replace(own)
    assert files_read(store) == 6


def test_a_damaged_index_is_rebuilt(store, stories, indexes):
    (file,) = indexes.iterdir()
    whole, chance = file.read_bytes(), random.Random(1)
    for at in [0, *chance.sample(range(len(whole)), 12)]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            assert files_read(store) == 6
            assert file.read_bytes() == whole
    for body in (b"[]", b"7", b"[[1],2,3]", b"\x80\x04."):
        cache.store(file.name, whole[: whole.index(b"\n") + 1], body)
        assert files_read(store) == 6
    file.unlink()
    os.mkfifo(file)
    assert [files_read(store), files_read(store)] == [6, 0]


def test_other_rules_retire_the_index(store, stories, monkeypatch):
    monkeypatch.setattr(index, "_rules_digest", lambda: b"another release")
    assert [files_read(store), files_read(store)] == [6, 0]


def test_a_cache_that_is_shared_or_unwritable_is_not_used(store, stories, indexes, monkeypatch):
    indexes.chmod(0o770)
    assert files_read(store) == 6
    monkeypatch.setenv("XDG_CACHE_HOME", str(store.trace_path(stories[0])))
    assert files_read(store) == 6


def test_it_can_be_turned_off_and_verify_never_uses_it(store, stories, indexes, monkeypatch):
    shutil.rmtree(indexes)
    verify([store.traces])
    store.public(index=False)
    monkeypatch.setenv("PTC_NO_INDEX", "1")
    store.public()
    assert not indexes.exists()


def test_ceilings_do_not_depend_on_it(store, stories, refused):
    with refused("source_retained_limit_exceeded"):
        store.public(ceilings=OPERATOR._replace(trace_retained_bytes=10_000))
    with refused("source_limit_exceeded"):
        store.public(ceilings=OPERATOR._replace(trace_bytes=1_000))


def test_concurrent_writers_leave_one_whole_index(store, stories, indexes):
    (file,) = indexes.iterdir()

    def reopen(_):
        file.unlink(missing_ok=True)
        return store.public().counters()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(reopen, range(40))) == [store.public(index=False).counters()] * 40
    store.public()
    assert (list(indexes.iterdir()), files_read(store)) == ([file], 0)


@pytest.mark.parametrize(
    ("count", "size", "age", "left"), [(40, 1, 60, 31), (3, 200_000_000, 60, 2), (3, 1, 31 * 86_400, 0)]
)
def test_the_least_recently_used_are_deleted(store, stories, indexes, count, size, age, left):
    (own,) = indexes.iterdir()
    own.unlink()
    for number in range(count):
        (path := indexes / str(number)).touch()
        os.truncate(path, size)
        os.utime(path, (0, time.time() - age - number))
    store.public()
    assert {path.name for path in indexes.iterdir()} == {own.name, *map(str, range(left))}
