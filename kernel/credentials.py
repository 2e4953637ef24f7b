"""The host's secrets: read when a provider first needs one, and struck from all that comes back."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from .errors import KernelError

MAX_BYTES = 65_536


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
        self.declared, self._directory, self._env_file = declared, directory, env_file

    def __repr__(self) -> str:
        return f"<Credentials {', '.join(self.declared)}>"

    def read(self, name: str) -> str:
        """The secret, without the space around it. A refusal says where it looked, and quotes nothing."""
        if name not in self.declared:
            raise _unavailable(name, "the host declares no credential of that name.")
        ((source, where),) = self.declared[name].items()
        if source == "env":
            value = os.environ.get(where, "").strip() or self._from_env_file(where)
            place = f"in {self._env_file}" if self._env_file else "in a file that --env-file names"
            problem = f"the variable {where} is not set. Export it, or put {where}=... {place}."
        elif source == "file":
            value, problem = self._from_file(name, where), f"{where} is empty."
        else:
            value, problem = where, "its literal is blank."
        if not (value := value.strip()):
            raise _unavailable(name, problem)
        if "\0" in value or not _is_text(value):
            raise _unavailable(name, "it is not text. Encode it, for example in base64.")
        return value

    def _from_env_file(self, variable: str) -> str:
        if self._env_file is None:
            return ""
        from dotenv.parser import parse_stream

        try:
            text = _read(self._env_file)
        except KernelError as error:
            raise KernelError("local_preflight", "environment_file_unavailable", error.message) from None
        value = ""
        for binding in parse_stream(io.StringIO(text)):  # unlike dotenv_values, it expands no `${...}`
            if binding.error:
                source = binding.original.string
                line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
                message = f"{self._env_file}:{line}: this is not NAME=VALUE. Is a quote left open?"
                raise KernelError("local_preflight", "environment_file_invalid", message)
            if binding.key == variable:
                value = binding.value or ""
        return value

    def _from_file(self, name: str, where: str) -> str:
        try:
            text = _read(self._directory / where)
        except KernelError as error:
            raise _unavailable(name, error.message) from None
        if len(text.encode()) > MAX_BYTES:
            raise _unavailable(name, f"{where} is larger than {MAX_BYTES} bytes.")
        return text


def _read(path: Path) -> str:
    from .documents.files import read_text

    return read_text(path, "local_preflight", "credential_unavailable")


def _is_text(value: str) -> bool:
    """The environment gives bytes that are not UTF-8 as lone surrogates."""
    return not any("\ud800" <= character <= "\udfff" for character in value)


def _unavailable(name: str, problem: str) -> KernelError:
    message = f"The credential {name} is unavailable: {problem}"
    return KernelError("active_preflight", "credential_unavailable", message)
