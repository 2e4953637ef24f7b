"""Which commits get a trailer, and where in their message. Git itself says whether it sees one."""

import random
import subprocess
import uuid

import pytest

from ptclisp.telemetry.git import Git
from ptclisp.telemetry.hooks.message import Message

RUN = str(uuid.uuid4())
SETTINGS = ".claude/settings.local.json"


@pytest.fixture
def hook(repo, monkeypatch):
    """From the call on, commits are those of a run."""

    def install():
        done = repo.telemetry("hooks", "--git-hook")
        assert done.returncode == 0, done.stderr
        monkeypatch.setenv("TELEMETRY_RUN_ID", RUN)
        monkeypatch.setenv("GIT_EDITOR", "true")
        return done.stdout

    return install


@pytest.fixture
def types(monkeypatch, tmp_path):
    """Makes the editor put text at the top of the message."""

    def editor(text):
        (tmp_path / "typed").write_text(text)
        monkeypatch.setenv("GIT_EDITOR", f"""sh -c 'cat "{tmp_path}/typed" "$0" > "$0.2"; mv "$0.2" "$0"'""")

    return editor


def attempt(repo, *arguments):
    return subprocess.run(["git", *arguments], cwd=repo.path, capture_output=True, text=True)


def seen(repo, key="Run-Id"):
    return repo.git("log", "-1", f"--format=%(trailers:key={key},valueonly)")


@pytest.fixture
def diverged(repo):
    """On a branch of three commits, whose last conflicts with main."""
    repo.git("checkout", "-b", "topic")
    for name in ("a", "b", "shared"):
        repo.commit(files=[name])
    repo.git("checkout", "main")
    repo.write("shared", "main's")
    repo.git("add", "shared")
    repo.commit()
    repo.git("checkout", "topic")
    return repo


def resolve(repo):
    repo.write("shared", "both")
    repo.git("add", "shared")


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_a_rebase_stamps_nothing_and_the_next_commit_is_stamped(diverged, hook, backend):
    hook()
    assert attempt(diverged, "rebase", backend, "main").returncode
    resolve(diverged)
    diverged.git("rebase", "--continue")
    assert diverged.git("rev-list", "--count", "main..") == "3"
    assert RUN not in diverged.git("log")
    diverged.commit()
    assert seen(diverged) == RUN


@pytest.mark.parametrize("verb", ["reword", "squash", "fixup", "edit"])
def test_an_interactive_rebase_stamps_nothing(diverged, hook, monkeypatch, verb):
    hook()
    monkeypatch.setenv("GIT_SEQUENCE_EDITOR", f"sed -i.old 2s/pick/{verb}/")
    diverged.git("rebase", "--interactive", "--force-rebase", "HEAD~3")
    if verb == "edit":
        diverged.git("commit", "--amend")
        diverged.git("rebase", "--continue")
    assert RUN not in diverged.git("log")


def test_a_rebase_in_another_worktree_does_not_count(diverged, hook):
    hook()
    side = diverged.worktree("side")
    assert attempt(side, "rebase", "main").returncode
    diverged.commit()
    assert seen(diverged) == RUN


def test_a_cherry_pick_is_earlier_work_and_a_revert_is_new(diverged, hook):
    hook()
    diverged.git("checkout", "main")
    assert attempt(diverged, "cherry-pick", "main..topic").returncode
    resolve(diverged)
    diverged.git("cherry-pick", "--continue")
    assert RUN not in diverged.git("log")
    diverged.git("revert", "--no-edit", "HEAD")
    assert seen(diverged) == RUN


@pytest.mark.parametrize("flags", [[], ["--signoff"], ["--verbose"], ["--no-edit"], ["--no-verify"]])
@pytest.mark.parametrize("template", [None, "Subject\n\n# Say why.\nTicket: \n"])
def test_a_message_left_as_it_was_offered_abandons_the_commit(repo, hook, tmp_path, template, flags):
    if template:
        (tmp_path / "template").write_text(template)
        repo.git("config", "commit.template", tmp_path / "template")
    hook()
    repo.write("README.md", "more")
    done = attempt(repo, "commit", "--all", *flags)
    assert "Aborting commit" in done.stderr
    assert repo.git("rev-list", "--count", "HEAD") == "1"


@pytest.mark.parametrize("mark", ["#", ";"])
def test_an_edited_template_is_stamped_beside_its_trailers(repo, hook, types, tmp_path, mark):
    (tmp_path / "template").write_text(f"\n{mark} Say why.\nTicket: 7\n")
    repo.git("config", "core.commentChar", mark)
    hook()
    types("Subject\n")
    repo.git("commit", "--allow-empty", "--template", tmp_path / "template")
    assert repo.git("log", "-1", "--format=%B") == f"Subject\n\nTicket: 7\nRun-Id: {RUN}"


def test_a_body_typed_in_the_editor_does_not_hide_the_trailer(repo, hook, types):
    hook()
    types("Subject\n\nA body\nof two lines")
    repo.git("commit", "--allow-empty")
    assert seen(repo) == RUN


def test_amending_and_skipping_checks_still_stamp(repo, hook):
    hook()
    repo.git("commit", "--amend", "--signoff")
    assert seen(repo) == RUN
    assert seen(repo, "Signed-off-by") == "Test <test@example.com>"
    repo.git("commit", "--allow-empty", "--no-verify", "-m", "Quick")
    assert seen(repo) == RUN


@pytest.mark.parametrize(
    "message",
    [
        "Fix\n\nNote: this is prose\nthat goes on for a line.",
        "Fix\n\nIt was slow.\nBefore: 3 s\nAfter: 1 s",
        "Fix\n\nBody\n---\nNotes: none",
        "Fix\r\n\r\nReviewed-by: Ada\r\n",
        "Fix\n \t\nReviewed-by: Ada",
        "Fix\n\nReviewed-by: Ada\n  and a folded line",
    ],
)
def test_git_sees_the_trailer_and_those_that_were_there(repo, hook, message):
    hook()
    repo.git("commit", "--allow-empty", "-m", message)
    assert seen(repo) == RUN
    assert ("Ada" in seen(repo, "Reviewed-by")) == ("Ada" in message)


def test_any_message_gains_one_line_that_git_sees(repo):
    git = Git(repo.path)
    chance = random.Random(15)
    pieces = [b"", b"", b" ", b"\r", b"# c", b"a: b", b"Signed-off-by: c", b"prose \xff", b"  more", b"---"]
    for _ in range(80):
        lines = [b"Subject", *chance.choices(pieces, k=chance.randrange(7))]
        stamped = Message(git, b"\n".join(lines), chance.random() < 0.5).with_trailer(b"Run-Id: 1")
        assert "Run-Id: 1\n" in git.run("interpret-trailers", "--parse", "--no-divider", stdin=stamped)
        kept = [line for line in stamped.split(b"\n") if line not in (b"", b"Run-Id: 1")]
        assert kept == [line for line in lines if line]


def test_a_foreign_commit_msg_hook_is_kept_and_can_take_our_line(repo, hook, types):
    theirs = repo.path / ".git/hooks/commit-msg"
    theirs.write_text("#!/bin/sh\n")
    theirs.chmod(0o755)
    _, _, line = hook().partition("add this line to it: ")
    assert theirs.read_text() == "#!/bin/sh\n"
    theirs.write_text(f"#!/bin/sh\n{line}")
    types("Typed")
    repo.git("commit", "--allow-empty")
    assert seen(repo) == RUN
    repo.telemetry("hooks", "--git-hook", "--uninstall")
    assert theirs.exists()


def test_installing_again_completes_a_hook_with_one_script(repo, hook):
    hook()
    (repo.path / ".git/hooks/commit-msg").unlink()
    assert "git hook: incomplete" in repo.telemetry("hooks", "--status").stdout
    hook()
    assert "git hook: installed" in repo.telemetry("hooks", "--status").stdout
    repo.telemetry("hooks", "--git-hook", "--uninstall")
    assert list((repo.path / ".git/hooks").glob("*-msg")) == []


def test_session_hooks_write_nothing_that_worktrees_share(repo):
    def shared():
        return {path: path.read_bytes() for path in (repo.path / ".git").rglob("*") if path.is_file()}

    before = shared()
    assert repo.telemetry("hooks").returncode == 0
    assert shared() == before
    assert repo.git("status", "--porcelain", "-uall") == ""
    repo.telemetry("hooks", "--uninstall")
    assert list((repo.path / ".claude").iterdir()) == []


def test_someone_elses_ignore_rules_are_never_changed(repo):
    repo.write(".claude/.gitignore", "cache/\n")
    assert "Add the line /settings.local.json" in repo.telemetry("hooks").stderr
    assert not (repo.path / SETTINGS).exists()
    repo.write(".claude/.gitignore", "/settings.local.json\n")
    assert repo.telemetry("hooks").returncode == 0
    repo.telemetry("hooks", "--uninstall")
    assert (repo.path / ".claude/.gitignore").read_text() == "/settings.local.json\n"
