"""Finding what a project's replay names: an inspection artifact, an ID, the start of one, or `latest`."""

import os
from pathlib import Path

from ptclisp.hints import for_caller

from ....kernel import KernelError
from ...errors import EvidenceError
from ...store.ceilings import OPERATOR
from ...store.files import Directory, StrPath, valid_stem
from ...store.inspection.artifact import Artifact, IndexAllowance
from ...store.inspection.container import SUFFIX
from ...store.publication.layout import COMPANIONS, DIRECTORIES, JOURNALS
from ..journal.files import FileJournals
from ..journal.history import History
from ..stores import RunStore, resolve_run
from . import companion


def find_history(name: StrPath, store: RunStore, root: Path, replay_dir: StrPath | None) -> History:
    """`root` is the project's artifact root, and `replay_dir` the caller's place for journals."""
    if not isinstance(name, str) or name.endswith(SUFFIX) or not valid_stem(name):
        return _history_of_artifact(Path(name), store, root, replay_dir)
    companions = Path(replay_dir or root / COMPANIONS).glob("*.json")
    older = [path.stem for path in sorted(companions, key=os.path.getmtime)]
    if name == "latest":
        name = store.latest_recording() or (older[-1] if older else name)
    elif older:
        name = resolve_run(name, older + store.run_ids())
    if name in older:
        return _history_of_artifact(
            root / DIRECTORIES["inspection"] / (name + SUFFIX), store, root, replay_dir
        )
    return store.history(name)


def _history_of_artifact(path: Path, store: RunStore, root: Path, replay_dir: StrPath | None) -> History:
    real = Path(os.path.realpath(path))
    if not real.is_file():
        raise _invalid(f"{path} is not a file. Name a .ptcins artifact, a run's ID, or latest.")
    try:
        with Directory(real.parent, "inspection") as directory:
            artifact = Artifact(directory, *directory.inventory([real.name]))
        try:
            # The second root is that of evidence which was copied whole.
            return _joined(artifact, store, [root, real.parent.parent], replay_dir)
        finally:
            artifact.close()
    except EvidenceError as error:
        raise _invalid(f"{error.code}: {error.message}") from None


def _joined(artifact: Artifact, store: RunStore, roots: list[Path], replay_dir: StrPath | None) -> History:
    ledger = artifact.scan(IndexAllowance(OPERATOR))
    if not artifact.footer.record_count:
        raise _invalid(f"{artifact.name} holds no records.")
    with artifact.opened() as descriptor:
        run_id = artifact.record(descriptor, 1)["run_id"]
    others = [] if replay_dir else [RunStore(FileJournals(root / JOURNALS)) for root in roots]
    for each in (store, *others):
        if run_id in each.run_ids():
            return each.history(run_id)
    for directory in [Path(replay_dir)] if replay_dir else [root / COMPANIONS for root in roots]:
        path = directory / f"{run_id}.json"
        if valid_stem(run_id) and path.is_file():
            return companion.history(path, artifact, ledger)
    option = for_caller(python="replay_dir=", command="--replay-dir DIRECTORY")
    message = (
        f"the journal of {run_id} is not in {replay_dir or roots[0] / JOURNALS}. A run writes one "
        f"whenever it writes an inspection artifact. If it is elsewhere, give {option}."
    )
    raise KernelError("replay_companion_missing", message)


def _invalid(message: str) -> KernelError:
    return KernelError("replay_artifact_invalid", message)
