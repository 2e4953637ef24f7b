"""`ptc docs`: the manual's pages, a prelude's reference, or one function's."""

import argparse
import json
import os
import re
import sys
from pathlib import Path

from ptclisp.engine import Bundle, catalog, compile_bundle, documentation_in, read
from ptclisp.errors import LispError
from ptclisp.hints import did_you_mean, one_of

from ... import preludes
from ...analysis.authoring.files import Workspace
from ...analysis.authoring.linting import clj_kondo_config
from ...analysis.authoring.reference import reference
from ...analysis.published import TITLES, published_schema
from ..manual import PAGES, contents, page_in_place_of, page_text
from ..refusal import Refusal, bad_arguments
from ..screen import BOLD, DIM, Screen
from ..terminal import say, say_bytes

_SCHEMAS = {f"schema-{name}": title for name, title in TITLES.items()}


def configure(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "topic", metavar="TOPIC", nargs="?", help="a page, a shipped prelude, a .clj file, or a function"
    )
    choice.add_argument("--search", metavar="TEXT", help="list the lines of the manual that hold this")
    parser.add_argument(
        "--source", action="store_true", help="print a shipped prelude's code, to start a fork"
    )


def run(args: argparse.Namespace) -> int:
    if args.source:
        return _print_source(args.topic)
    if args.search is not None:
        return _search(args.search)
    if args.topic is None:
        _index(Screen())
        return 0
    try:
        _show_topic(args.topic)
    except LispError as error:
        raise Refusal("docs/compile_failed", str(error)) from None
    return 0


def _show_topic(topic: str) -> None:
    name = topic.removesuffix(".clj")
    page = topic.removesuffix(".md")
    if page in PAGES:
        text = page_text(page)
        if topic in preludes.names():
            text += f"\nFor the prelude of this name: `ptc docs {topic}.clj`\n"
        _markdown(text)
    elif topic in _SCHEMAS:
        say(json.dumps(published_schema(topic.removeprefix("schema-")), indent=2))
    elif topic == "clj-kondo":
        say(clj_kondo_config())
    elif os.path.isfile(topic):
        path = Path(topic)
        workspace = Workspace()
        if (namespace := preludes.namespace_of(workspace.text(path))) is None:
            raise Refusal("docs/compile_failed", f"{topic} declares no namespace. Begin it with (ns NAME).")
        _markdown(reference(compile_bundle(workspace.components(path, (), path)), namespace))
    elif name in preludes.names():
        _markdown(reference(_shipped(name), _namespace(name)))
    elif stand_in := page_in_place_of(topic):
        _markdown(f"{page_text(stand_in)}\nPtcRunner's topic `{topic}` is this page: `ptc docs {stand_in}`\n")
    else:
        owners = [each for each in preludes.names() if topic.startswith(f"{_namespace(each)}/")]
        bundles = [*map(_shipped, owners), None]
        texts = (documentation_in(each, topic) for each in bundles)
        if (text := next(filter(None, texts), None)) is None:
            exports = [ref for bundle in bundles if bundle for ref in bundle.exports]
            hint = did_you_mean(topic, exports or [*PAGES, *_SCHEMAS, *preludes.names(), *catalog()])
            message = (
                f"there is no page, prelude, file or function {topic}.{hint} `ptc docs` lists the topics."
            )
            raise Refusal("docs/not_found", message)
        screen = Screen(whole=True)
        for line in text.split("\n"):
            screen.block(line.lstrip(), indent=len(line) - len(line.lstrip()))


def _print_source(topic: str | None) -> int:
    """Of a prelude, byte for byte so that a copy has its hash, or of one of its functions."""
    if topic is None:
        raise bad_arguments("--source needs the name of a prelude, as in `ptc docs analysis --source`.")
    name, slash, _ = topic.removesuffix(".clj").partition("/")
    if name not in preludes.names():
        hint = one_of(name, preludes.names(), "The preludes")
        raise Refusal("docs/not_found", f"there is no shipped prelude {name}.{hint}")
    source = preludes.load(name).source
    if slash:
        definitions = _shipped(name).definitions
        if topic not in definitions:
            raise Refusal("docs/not_found", f"there is no {topic}.{did_you_mean(topic, definitions)}")
        source = definitions[topic].source + "\n"
    say_bytes(source.encode())
    return 0


def _shipped(name: str) -> Bundle:
    return compile_bundle(preludes.closure([name]))


def _namespace(name: str) -> str:
    return preludes.namespace_of(preludes.load(name).source) or name


def _index(screen: Screen) -> None:
    docstrings = {
        name: next((part for part in read(preludes.load(name).source)[0] if type(part) is str), "")
        for name in preludes.names()
    }
    summaries = {name: re.split(r"(?<=\.)\s", " ".join(text.split()))[0] for name, text in docstrings.items()}
    size = max(map(len, [*PAGES, *summaries, *_SCHEMAS]))
    sections = {
        **contents(),
        "Shipped preludes": summaries,
        "JSON Schemas": _SCHEMAS,
        "For editors": {"clj-kondo": "A .clj-kondo/config.edn for PTC-Lisp"},
    }
    for heading, entries in sections.items():
        screen.line(heading, BOLD)
        for name, text in entries.items():
            line = f"{name:<{size}}  {text}"
            screen.line(screen.clipped(line, screen.width - 2) if screen.bounded else line, indent=2)
        print()
    screen.text("`ptc docs TOPIC` shows one of these, your own FILE.clj, or a function such as map.", DIM)


def _search(text: str) -> int:
    if not text.strip():
        raise bad_arguments("--search was given no text.")
    screen = Screen()
    wanted = text.casefold()
    sources = {name: page_text(name) for name in PAGES}
    sources |= {f"{name}.clj": reference(_shipped(name), _namespace(name)) for name in preludes.names()}
    found = [
        f"{name}: {line.strip()}"
        for name, source in sources.items()
        for line in source.split("\n")
        if wanted in line.casefold()
    ]
    if not found:
        raise Refusal("docs/not_found", f"the manual does not hold {text!r}. Try one word, or a part of one.")
    for line in found:
        screen.text(line)
    return 0


def _markdown(text: str) -> None:
    """Laid out for a terminal, and as it is written for a pipe."""
    if not sys.stdout.isatty():
        say(text.rstrip("\n"))
        return
    from ..markdown import show_markdown

    show_markdown(Screen(), text)
