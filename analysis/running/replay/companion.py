"""The companion file: what replay needs of a run and its inspection artifact does not hold."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ptclisp.codec import JsonError, decode, encode
from ptclisp.hints import for_caller

from ....kernel import KernelError, Project
from ....kernel.capability import EFFECTS
from ....kernel.schemas import A_DIGEST, A_NAME, FLAG, Schema, closed, pointer
from ...store.files import StrPath, valid_stem
from ...store.publication.layout import private_directory
from ...store.publication.new_file import NewFile

KIND, VERSION = "ptc-replay", 1
ROLE, _DIRECTORY = "companion", "replay"


def write(
    project: Project, directory: StrPath | None, contents: dict[str, Any], artifact_digest: str
) -> Path:
    """Publish a private file named after the run, in `directory` or else under the project's root."""
    if directory is None:
        directory = _default_directory(project)
        private_directory(directory.parent)
        private_directory(directory)
        if not project.artifacts:  # its owner has had no reason to keep this place out of version control
            with suppress(OSError), open(directory / ".gitignore", "x") as ignored:
                ignored.write("*\n")
    document = {"kind": KIND, "version": VERSION, "artifact_digest": artifact_digest, **contents}
    data, path = encode(document) + b"\n", Path(directory, f"{contents['run_id']}.json")
    NewFile(path, ROLE, private=True).publish(data)
    return path


def places(project: Project, directory: StrPath | None, artifact: Path) -> list[Path]:
    """Where an artifact's companion may be. The last place is that of a root which was copied whole."""
    if directory is not None:
        return [Path(directory)]
    return [_default_directory(project).resolve(), artifact.parent.parent / _DIRECTORY]


def read(directories: Iterable[Path], run_id: str, artifact_digest: str) -> dict[str, Any]:
    """The companion of exactly that artifact, from the first directory that has one for its run."""
    paths = list(dict.fromkeys(each / f"{run_id}.json" for each in directories)) if valid_stem(run_id) else []
    if (path := next(filter(Path.is_file, paths), None)) is None:
        places = " or ".join(map(str, paths)) or "any path"
        option = for_caller(python="replay_dir=", command="--replay-dir DIRECTORY")
        message = (
            f"the run's companion file is not at {places}. It holds the input, and `ptc run` writes it "
            f"whenever it writes an inspection artifact. If it is elsewhere, give {option}."
        )
        raise refused("replay_companion_missing", message)
    try:
        document = decode(path.read_bytes())
    except OSError as error:
        raise refused("replay_companion_missing", f"{path} cannot be read: {error.strerror}.") from None
    except JsonError:
        raise _damaged(path, "it is not JSON") from None
    if type(document) is not dict or (document.get("kind"), document.get("version")) != (KIND, VERSION):
        raise _damaged(path, f"it is not version {VERSION} of {KIND}")
    for fault in _schema().faults(document):
        raise _damaged(path, f"{pointer(fault.path[:2]) or 'its root'} breaks the rule {fault.constraint}")
    if document["artifact_digest"] != artifact_digest:
        raise _damaged(path, "it belongs to another artifact")
    return document


def refused(code: str, message: str) -> KernelError:
    return KernelError(code, message)


def _default_directory(project: Project) -> Path:
    root = project.artifacts.root if project.artifacts else project.application.parent / ".ptc"
    return root / _DIRECTORY


def _damaged(path: Path, problem: str) -> KernelError:
    message = f"{path} cannot be used: {problem}. Restore the file, or record the run again."
    return refused("replay_companion_invalid", message)


@cache
def _schema() -> Schema:
    def record(**fields: Any) -> dict[str, Any]:
        return closed(fields, *fields)

    def items(item: Any) -> dict[str, Any]:
        return {"type": "array", "items": item}

    text, table = {"type": "string"}, {"type": "object"}
    mission, schema = {**A_NAME, "type": ["string", "null"]}, {"type": ["object", "null"]}
    count, strand = {"type": "integer", "minimum": 1}, items({"type": "integer"})
    cap = record(name=A_NAME, value=count, bindings=items(A_NAME))
    answered = record(
        strand=strand,
        capability_id=text,
        start=closed({"alias": A_NAME, "installation_revision": text}),
        stop=closed({"model": A_NAME, "finish_reason": A_NAME, "output_limit": cap}),
    )
    answered["properties"]["outlasted"] = {"enum": ["program", "pmap"]}
    refusal = {**table, "properties": {"kind": text, "reason": text}, "required": ["kind", "reason"]}
    unanswered = record(strand=strand, mission=mission, name=text, arguments_hash=A_DIGEST, refusal=refusal)
    capability = record(
        mission=mission,
        name=text,
        description=text,
        effect={"enum": list(EFFECTS)},
        model_visible=FLAG,
        input_schema=schema,
        output_schema=schema,
    )
    repeated = {"type": "array", "prefixItems": [True, count], "minItems": 2, "maxItems": 2}
    return Schema(
        record(
            kind=text,
            version=count,
            artifact_digest=A_DIGEST,
            run_id=text,
            private=FLAG,
            ceilings={**table, "additionalProperties": {"type": "integer"}},
            input=table,
            capabilities=items(capability),
            calls=items({"oneOf": [answered, unanswered]}),
            readings=items(record(mission=mission, gauge=text, strand=strand, values=items(repeated))),
            whole=FLAG,
            outcome={"oneOf": [record(result_hash={"type": ["string", "null"]}), record(failure=table)]},
        )
    )
