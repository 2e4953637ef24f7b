"""What a session is given to evaluate: files, forms, lines from a pipe, and parameters."""

import argparse
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ptclisp.hints import did_you_mean

from ..refusal import Refusal, bad_arguments
from ..terminal import complain, safe

# Above every session's own limit on source, which gives the number when it refuses.
_MAX_BYTES = 16_000_000
_DATA_NAME = r'\bdata/([^\s,;"()\[\]{}]+)'


class Input(NamedTuple):
    kind: str  # load, eval, script or stdin
    name: str
    source: str


def gather(args: argparse.Namespace) -> list[Input]:
    """Every input of the command line, in order. All are read before any is evaluated."""
    inputs = [from_file("load", path) for path in args.load or ()]
    inputs += [Input("eval", "<eval>", _text(form, "-e")) for form in args.eval or ()]
    if args.script == "-":
        inputs.append(Input("stdin", "<stdin>", _read(_stdin(), "<stdin>")))
    elif args.script is not None:
        inputs.append(from_file("script", args.script))
    return inputs


def from_file(kind: str, path: str) -> Input:
    return Input(kind, safe(path), _read_file(path))


def _read_file(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return _read(file, path)
    except OSError as error:
        hint = " To evaluate a form, put -e before it." if path.lstrip().startswith("(") else ""
        raise Refusal("repl/input_unavailable", f"{path} cannot be read: {error.strerror}.{hint}") from None


def piped_entries() -> Iterator[str]:
    """Each command or complete form on standard input, as soon as its last line has come."""
    from ptclisp.engine import is_complete

    from .cursor import locate

    stream = _stdin()
    lines = []
    size = 0
    still_open = ""
    while raw := stream.readline(_MAX_BYTES + 1):
        size += len(raw)
        line = _decode(raw, "<stdin>", size)
        lines.append(line)
        # Only what is still open is scanned again, so a long form is read once.
        place = locate(still_open + line)
        still_open = "".join(form.opener for form in place.forms) + '"' * place.in_string
        if lines[0].startswith(":") or (not still_open and is_complete("".join(lines))):
            yield "".join(lines)
            lines = []
            size = 0
            still_open = ""
    if lines:
        yield "".join(lines)


def parameters(args: argparse.Namespace) -> dict[str, Any]:
    """What `--params` and `--param` give to `data/`. A `--param` that is a bare word is a string."""
    values: dict[str, Any] = {}
    if args.params is not None:
        inline = args.params.lstrip().startswith(("{", "["))
        values = _json(args.params, "--params") if inline else _json(_read_file(args.params), args.params)
        if type(values) is not dict:
            raise bad_arguments('--params takes a JSON object, such as {"run": "latest"}.')
    for pair in args.param or ():
        name, equals, text = _text(pair, "--param").partition("=")
        if not (name and equals):
            raise bad_arguments(f"--param takes NAME=JSON, such as limit=5, but got {pair}.")
        try:
            values[name] = _json(text, f"--param {name}")
        except Refusal:
            if text.lstrip().startswith(("{", "[", '"')):
                raise
            values[name] = text
    return values


def check_parameters(args: argparse.Namespace, given: Collection[str], sources: Iterable[str]) -> None:
    """A parameter with a default hides a misspelt `--param`, and the report would answer another question."""
    if not given:
        return
    read = {name for source in sources for name in re.findall(_DATA_NAME, source)}
    # `data/max-cost` finds the key `max_cost` too.
    found = {name: {name, name.replace("-", "_")} & set(given) for name in read}
    left_to_default = [name for name, keys in found.items() if not keys]
    used = set().union(*found.values())
    singly = {pair.partition("=")[0] for pair in args.param or ()}
    for name in given:
        if name in used:
            continue
        if hint := did_you_mean(name, left_to_default):
            raise bad_arguments(f"the parameter {name} is given, and nothing reads data/{name}.{hint}")
        if name in singly:
            complain(f"nothing reads data/{name}, so --param {name} has no effect.", "warning")


def _text(argument: str, flag: str) -> str:
    try:
        argument.encode()
    except UnicodeError:
        raise bad_arguments(f"{flag} was given bytes that are not UTF-8 text.") from None
    return argument


def _json(text: str, origin: str) -> Any:
    from ptclisp.codec import JsonError, decode

    try:
        return decode(text)
    except JsonError as error:
        raise bad_arguments(f"{origin} is not valid JSON: {error}.") from None


def _stdin() -> BinaryIO:
    if sys.stdin is None:
        raise Refusal("repl/input_unavailable", "standard input is closed. Give -e or a script.")
    return sys.stdin.buffer


def _read(stream: BinaryIO, name: str) -> str:
    data = stream.read(_MAX_BYTES + 1)
    return _decode(data, name, len(data))


def _decode(data: bytes, name: str, size: int) -> str:
    from ...kernel.documents.files import as_text

    if size > _MAX_BYTES:
        raise Refusal("repl/input_unavailable", f"{name} is longer than {_MAX_BYTES:,} bytes. Split it.")
    return as_text(data, Path(name))
