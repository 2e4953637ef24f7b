"""Reading a document and the files that it names, with faults reported at their line."""

import codecs
import json
import os
import re
import stat
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from pathlib import Path, PureWindowsPath
from typing import Any

from ptclisp.codec import JsonError, decode
from ptclisp.hints import did_you_mean

from ..codes import meaning_of
from ..errors import KernelError
from ..nesting import MAX_DEPTH, is_too_deep
from ..problems import Problems
from ..schemas import Place, Schema, closed, pointer, quote
from ..system import NO_WAIT

MAX_BYTES = 16_000_000
PATH = {"type": "string", "minLength": 1, "maxLength": 1024}
REFERENCE = closed({"path": PATH}, "path")

_MAX_FAULTS = 100
_TOKEN = r'"(?:[^"\\]|\\.)*+"|[{}\[\],]|[^\s{}\[\],:"]+'
# What an editor, a chat window or a word processor leaves where the decoder stops.
_HINTS = (
    (tuple("}]/,#"), "JSON allows no trailing comma and no comment."),
    (tuple("'\u201c\u201d\u201e\u2018\u2019"), 'JSON takes only straight double quotes: ".'),
    (("```",), "Remove the Markdown fence around it."),
    (tuple("\u00a0\u200b\ufeff"), "An invisible character stands there. Type that place again."),
)


class Document:
    """One JSON file.

    `missing` is the code for a file that cannot be read.
    `code`, if given, replaces the code of every fault in its content. A `private` file is never quoted.
    A `stream` may be a pipe, or `-` for standard input.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        missing: str,
        code: str | None = None,
        private: bool = False,
        stream: bool = False,
    ) -> None:
        self.path = Path(path)
        self.code = code
        self._unsound: list[Place] = []
        read = _read_stream if stream else read_bytes
        self.text = as_text(read(self.path, missing), self.path, missing)
        try:
            self.value: Any = decode(self.text)
        except JsonError as error:
            raise self._not_json(error, private) from None
        if is_too_deep(self.value):
            raise self.fault((), "document_limit_exceeded", f"it is nested more than {MAX_DEPTH} deep.")

    def check(self, schema: Schema) -> None:
        problems = Problems()
        for error in self.faults(schema):
            problems.add(error)
        problems.raise_any()

    def faults(self, schema: Schema) -> list[KernelError]:
        """Where the document breaks the schema, from the top down. Those places are no longer sound."""
        faults = schema.all_faults(self.value, _MAX_FAULTS)
        if len(faults) >= _MAX_FAULTS:
            self._unsound.append(())  # there may be more, anywhere
        misspelt = {(*fault.path, fault.meant) for fault in faults if fault.meant}
        self._unsound += misspelt
        errors = []
        for fault in faults:
            path = fault.path if fault.key is None else (*fault.path, fault.key)
            self._unsound.append(path)
            is_missing = fault.constraint == "required"
            if not (is_missing and path in misspelt):
                code = "required_property_missing" if is_missing else "schema_violation"
                message = f"{pointer(fault.path) or 'the document'} {fault.problem}"
                errors.append((self._offset(path), self.fault(path, code, message)))
        return [error for _, error in sorted(errors, key=itemgetter(0))]

    def is_sound(self, *path: str | int) -> bool:
        """Whether no fault was found in the value at `path`, which may be absent, or in the way to it."""
        return not any(place[: len(path)] == path[: len(place)] for place in self._unsound)

    def get(self, *path: str | int, default: Any = None) -> Any:
        """The value at `path`, if it is there and sound."""
        value = self._at(path) if self.is_sound(*path) else None
        return default if value is None else value

    def members(self, *path: str | int) -> list[Any]:
        """The keys or the indexes at `path`, whether or not their values are sound."""
        if any(place == path[: len(place)] for place in self._unsound):
            return []
        value = self._at(path) or ()
        return list(value if type(value) is dict else range(len(value)))

    def fault(self, path: Place, code: str, message: str) -> KernelError:
        """An error at the value that `path` leads to, or at its nearest parent that exists."""
        return self._fault_at(self._offset(path), path, code, message)

    def resolve(self, *path: str | int) -> Path:
        """The file named at `path`. It must lie under this document's directory, links followed."""
        name = self._at(path)
        portable = PureWindowsPath(name)  # takes either slash, and knows both kinds of absolute path
        file = self.path.parent.joinpath(*portable.parts)
        if portable.anchor or ".." in portable.parts or "\0" in name:
            problem = "must be a relative path with no `..`"
        elif not Path(os.path.realpath(file)).is_relative_to(os.path.realpath(self.path.parent)):
            problem = "leads through a link to somewhere else"
        else:
            return file
        message = f"{quote(name)} {problem}. Put the file in or under the directory of {self.path.name}."
        raise self.fault(path, "reference_missing", message)

    def existing(self, *path: str | int) -> Path:
        file = self.resolve(*path)
        if not os.path.exists(file):
            hint = did_you_mean(file.name, [other.name for other in file.parent.glob("*")])
            raise self.fault(path, "reference_missing", f"{pointer(path)}: {file} does not exist.{hint}")
        return file

    def _at(self, path: Place) -> Any:
        value = self.value
        for step in path:
            if value is not None:
                value = value.get(step) if type(value) is dict else value[step]
        return value

    @cached_property
    def _offsets(self) -> dict[Place, int]:
        return dict(_places(self.text))

    def _offset(self, path: Place) -> int:
        while path and path not in self._offsets:
            path = path[:-1]
        return self._offsets.get(path, 0)

    def _fault_at(self, offset: int, path: Place, code: str, message: str) -> KernelError:
        line = self.text.count("\n", 0, offset) + 1
        column = offset - self.text.rfind("\n", 0, offset)
        return KernelError(self.code or code, f"{self.path}:{line}:{column}: {message}", pointer(path))

    def _not_json(self, error: JsonError, private: bool) -> KernelError:
        if not self.text.strip():
            return self._fault_at(0, (), "invalid_json", "the file is empty. It must hold a JSON object.")
        if error.line:
            column = error.column or 1
            message = f"{self.path}:{error.line}:{column}: this is not valid JSON: {error.message}."
            found = self.text.split("\n")[error.line - 1][column - 1 :]
            message += "".join(f" {hint}" for starts, hint in _HINTS if found.startswith(starts))
            if error.message.lower().startswith("invalid \\"):
                message += " Write a path with / or with each backslash doubled."
            return KernelError(self.code or "invalid_json", message)
        # The decoder finds the faults below without saying where, and quotes what it found.
        if error.message.endswith("twice"):
            seen = set()
            for place, offset in _places(self.text):
                if place in seen:
                    problem = "this key appears twice" if private else error.message
                    return self._fault_at(
                        offset, () if private else place, "duplicate_property", f"{problem}. Keep one."
                    )
                seen.add(place)
        for token in re.finditer(_TOKEN, self.text):
            if error.message == f"{token[0][:40]} is not a finite number":
                return self._fault_at(token.start(), (), "invalid_json", "JSON allows only finite numbers.")
        cause = "" if private else f": {error.message}"
        return KernelError(self.code or "invalid_json", f"{self.path}: this is not valid JSON{cause}.")


def read_bytes(path: Path, missing: str) -> bytes:
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | NO_WAIT)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise KernelError(missing, f"{path} is not a regular file.")
            if status.st_size > MAX_BYTES:
                message = f"{path} has {status.st_size} bytes; the most allowed is {MAX_BYTES}."
                raise _refusal("document_limit_exceeded", message, missing)
            return file.read(status.st_size)
    except OSError as error:
        raise KernelError(missing, f"{path} cannot be read: {error.strerror}.") from None


def _read_stream(path: Path, missing: str) -> bytes:
    try:
        with open(0, "rb", closefd=False) if str(path) == "-" else open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise KernelError(missing, f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise _refusal("document_limit_exceeded", f"{path} has more than {MAX_BYTES} bytes.", missing)
    return data


def read_text(path: Path, missing: str) -> str:
    return as_text(read_bytes(path, missing), path, missing)


def as_text(data: bytes, path: Path, missing: str = "reference_missing") -> str:
    """The same text, and so the same hash, whichever byte order mark and line ends the editor wrote."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8."
        raise _refusal("application_unavailable", message, missing) from None


def _refusal(code: str, message: str, missing: str) -> KernelError:
    """A fault that any file can have. It belongs to the phase in which this file would have been missed."""
    return KernelError(code, message, phase=meaning_of(missing).phase)


def _places(text: str) -> Iterator[tuple[Place, int]]:
    """Where each member and item of JSON text starts.

    `path` has a step for each open bracket: an index in an array, a key in an object, or None before its
    first key. A comma moves the index on, or asks for the next key.
    """
    path: list[Any] = []
    wants_key = False
    for match in re.finditer(_TOKEN, text):
        token = match[0]
        if token == ",":
            wants_key = type(path[-1]) is not int
            if not wants_key:
                path[-1] += 1
        elif token in "}]":
            path.pop()
            wants_key = False
        elif wants_key:
            path[-1] = json.loads(token)
            wants_key = False
            yield tuple(path), match.start()
        else:
            if not path or type(path[-1]) is int:
                yield tuple(path), match.start()
            if token in "{[":
                wants_key = token == "{"
                path.append(None if wants_key else 0)
