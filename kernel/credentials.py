"""The host's secrets: read when a provider first needs one, and struck from all that comes back."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from ptclisp.hints import for_caller

from .errors import KernelError
from .system import utf8_variable

MAX_BYTES = 65_536

_ENV_FILE_CAUSES = {"document_limit_exceeded": "too_large", "application_unavailable": "invalid_utf8"}


class Credentials:
    """`declared` is the host file's `credentials`; its relative files lie under `directory`.

    `env_file` is read only if an `env` credential is needed, and never changes the process's environment.
    """

    def __init__(
        self,
        declared: Mapping[str, Mapping[str, str]] = {},
        directory: Path = Path(),
        env_file: Path | None = None,
    ) -> None:
        self.declared = declared
        self._directory = directory
        self._env_file = env_file

    def __repr__(self) -> str:
        return f"<Credentials {', '.join(self.declared)}>"

    def read(self, name: str) -> str:
        """The secret, without the space around it. A refusal says where it looked, and quotes nothing."""
        if name not in self.declared:
            raise _unavailable(name, "the host declares no credential of that name.")
        ((source, where),) = self.declared[name].items()
        if source == "env":
            value = utf8_variable(where).strip()
            if not value and self._env_file:
                value = _from_env_file(self._env_file, where)
            option = for_caller(python="a project's env_file", command="--env-file")
            place = f"in {self._env_file}" if self._env_file else f"in a file that {option} names"
            problem = f"the variable {where} is not set. Export it, or put {where}=... {place}."
        elif source == "file":
            value = self._from_file(name, where)
            problem = f"{where} is empty."
        else:
            value = where
            problem = "its literal is blank."
        value = value.strip()
        if not value:
            raise _unavailable(name, problem)
        if "\0" in value or not _is_text(value):
            raise _unavailable(name, "it is not text. Encode it, for example in base64.")
        return value

    def variable(self, name: str, default: str | None = None) -> str:
        """A variable that a setting refers to by name, found where an `env` credential would be."""
        try:
            return Credentials({name: {"env": name}}, self._directory, self._env_file).read(name)
        except KernelError as error:
            if default is None or error.code != "credential_unavailable":
                raise
            return default

    def _from_file(self, name: str, where: str) -> str:
        try:
            text = _read(self._directory / where)
        except KernelError as error:
            raise _unavailable(name, error.message) from None
        if len(text.encode()) > MAX_BYTES:
            raise _unavailable(name, f"{where} is larger than {MAX_BYTES} bytes.")
        return text


def _from_env_file(path: Path, variable: str) -> str:
    from dotenv.parser import parse_stream

    try:
        text = _read(path)
    except KernelError as error:
        cause = _ENV_FILE_CAUSES.get(error.code) or _why_unread(path)
        message = f"{variable} is not set, and the environment file {error.message}"
        raise KernelError(f"environment_file_{cause}", message) from None
    bindings = list(parse_stream(io.StringIO(text)))  # unlike dotenv_values, it logs and expands nothing
    values = [binding.value or "" for binding in bindings if binding.key == variable]
    for source, line in () if values else (binding.original for binding in bindings if binding.error):
        line += source[: len(source) - len(source.lstrip())].count("\n")
        message = f"{path}:{line}: this is not NAME=VALUE, and no other line sets {variable}."
        raise KernelError("environment_file_unreadable", message)
    value = values[-1] if values else ""
    if value.startswith(tuple("\u201c\u201e\u2018")):  # or the quotes would be sent as part of the secret
        message = f"{path}: the value of {variable} is in curly quotes. Use straight ones, or none."
        raise KernelError("environment_file_unreadable", message)
    return value


def _why_unread(path: Path) -> str:
    if os.path.isfile(path):
        return "unreadable"
    return "not_regular" if os.path.exists(path) else "not_found"


def _read(path: Path) -> str:
    from .documents.files import read_text

    return read_text(path, "credential_unavailable")


def _is_text(value: str) -> bool:
    """Bytes of the environment that are not UTF-8 were read as lone surrogates."""
    return not any("\ud800" <= character <= "\udfff" for character in value)


def _unavailable(name: str, problem: str) -> KernelError:
    message = f"The credential {name} is unavailable: {problem}"
    return KernelError("credential_unavailable", message)
