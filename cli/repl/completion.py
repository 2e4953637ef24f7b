"""What can be typed next: names anywhere, and within a query its run ids, collections and keys."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from ptclisp.engine import all_members, catalog

from ...analysis.explore import SELECTING
from ...analysis.session import ProfileSession, RecordedSession
from ...kernel import CapabilityError
from ..terminal import safe
from .cursor import OpenForm, Place, locate

_MOST_RUN_PAGES = 20
_MOST_SHOWN = 200
_STATUSES = ("ok", "error")
_NAMED_RUNS = {"latest": "the newest run", "failed": "the newest that failed"}


class Entry(NamedTuple):
    usage: list[str]
    summary: str


class Completions(Completer):
    def __init__(self, session: RecordedSession, commands: list[str]) -> None:
        self._session = session
        self._commands = commands
        self._listed: object = None  # the capture that `_runs` were read from
        self._runs: dict[str, str] = {}

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        if text.startswith(":load "):
            path = Document(text.removeprefix(":load ").lstrip())
            yield from PathCompleter(expanduser=True).get_completions(path, complete_event)
            return
        place = locate(text)
        word = place.word
        closed = document.text_after_cursor.startswith('"')
        if place.in_comment:
            return
        if text == word and word.startswith(":"):
            choices = dict.fromkeys(self._commands, "")
        elif strings := self._strings(place) if word[:1] in ("", '"', ":") else None:
            spelling = ":{}" if word.startswith(":") else '"{}' if closed else '"{}"'
            choices = {spelling.format(string): about for string, about in strings.items()}
        elif place.in_string or word.startswith(":"):
            return
        else:
            choices = {name: entry.summary for name, entry in sorted(self._names().items())}
        for choice in _matching(word, choices)[:_MOST_SHOWN]:
            about = safe(choices[choice], one_line=True)
            yield Completion(choice, -len(word), display_meta=about if len(about) < 48 else about[:47] + "…")

    def current_call(self, text: str) -> Entry | None:
        """The innermost call around the end of `text` whose function is known."""
        place = locate(text)
        names = self._names()
        for form in reversed(place.forms):
            naming = form is place.forms[-1] and form.opener.endswith("(") and not form.items
            entry = names.get((place.word if naming else form.head) or "")
            if entry and entry.usage:
                return entry
        return None

    def _names(self) -> dict[str, Entry]:
        environment = self._session.environment
        names = dict(_language())
        for ref, export in environment.bundle.exports.items():
            names[ref] = Entry(export.usage, _first_sentence(export.doc))
        for name, capability in environment.capabilities.items():
            names[f"tool/{name}"] = Entry(
                [f"(tool/{name} arguments)"], _first_sentence(capability.description)
            )
        for name in filter(_is_plain, environment.data):
            names[f"data/{name}"] = Entry([], "")
        for name, value in self._session.state.definitions.items():
            templates = getattr(value, "templates", ())
            usage = [f"({' '.join([name, *template.param_names])})" for template in templates]
            names[name] = Entry(usage, _first_sentence(templates[0].doc) if templates else "defined here")
        return names

    def _strings(self, place: Place) -> Mapping[str, str]:
        """The strings that fit this place in a call that reaches a capability, each with a remark."""
        calls = [index for index, form in enumerate(place.forms) if form.head]
        if not calls:
            return {}
        call, *inside = place.forms[calls[-1] :]
        export = self._session.environment.bundle.exports.get(call.head or "")
        reached = export.tools if export else [(call.head or "").removeprefix("tool/")]
        explores = export is not None and export.namespace == "explore"
        granted = self._session.environment.capabilities
        if explores and not SELECTING.isdisjoint(reached):  # it takes the filters of analysis/runs
            reached = ["analysis-runs"]
        schemas = {name: granted[name].describe()["input_schema"] for name in reached if name in granted}
        keys = {
            key: rule for schema in schemas.values() for key, rule in schema.get("properties", {}).items()
        }

        if not inside or inside[0].opener == "[":
            usages = [usage[1:-1].split() for usage in export.usage] if export else []
            position = len(call.items) - len(inside)
            params = [words[position] for words in usages if position < len(words)]
            if any(param.startswith("run") for param in params):
                return (_NAMED_RUNS if explores else {}) | self._run_ids()
            return (
                dict.fromkeys(keys.get("collection", {}).get("enum", ()), "")
                if "collection" in params
                else {}
            )
        if len(inside) > 1 or inside[0].opener != "{":
            return {}
        written = [_bare(item.text) for item in inside[0].items]
        if len(written) % 2:
            key = written[-1]
            if key == "run_id":
                return self._run_ids()
            statuses = _STATUSES if key == "status" and "analysis-runs" in granted else ()
            return dict.fromkeys(filter(_is_plain, keys.get(key, {}).get("enum", statuses)), "")
        allowed = self._filters(call, dict(zip(written[::2], written[1::2])), export is not None) or keys
        taken = {*written[::2], *(["run_id"] if export and "collection" in keys else [])}
        if explores:
            taken.add("cursor")
            if "from" in allowed:  # these filter runs
                allowed = ["days", "labels", *allowed]
        return {key: "" for key in allowed if key not in taken and _is_plain(key)}

    def _filters(self, call: OpenForm, options: Mapping[str, str], wrapped: bool) -> list[str]:
        """The keys of the collection that this call names, as `open` lists them."""
        arguments = [_bare(item.text) for item in call.items[1:]]
        run_id = next(iter(self._run_ids()), None)
        for collection in run_id and self._ask("analysis-open", {"run_id": run_id}).get("collections") or ():
            if collection["name"] in (options.get("collection"), *arguments):
                return [*collection["filters"], "limit", "cursor", *([] if wrapped else ["run_id"])]
        return []

    def _run_ids(self) -> dict[str, str]:
        """The newest runs of the current capture, each with how it ended."""
        capture = getattr(self._session, "capture", None)
        if self._listed is not capture:
            runs = {}
            options = {"limit": 100}
            for _ in range(_MOST_RUN_PAGES):
                page = self._ask("analysis-runs", options) or self._ask("analysis-catalog", options)
                items = page.get("items", ())
                names = self._failure_names(items)
                for item in items:
                    if _is_plain(item["run_id"]):
                        ending = [item.get("status") or "open", names.get(item["run_id"]) or ""]
                        runs[item["run_id"]] = " ".join(map(str, ending)).strip()
                if not page.get("next_cursor"):
                    break
                options = {**options, "cursor": page["next_cursor"]}
            self._listed = capture
            self._runs = runs
        return self._runs

    def _failure_names(self, items: Iterable[dict[str, Any]]) -> dict[str, Any]:
        """Those that `explore` gives, or in a session without it, those of `analysis/runs`."""
        names = {item["run_id"]: item.get("terminal_reason") for item in items}
        failed = [run_id for run_id, reason in names.items() if reason]
        overviews: Any = self._ask("explore-overviews", {"run_ids": failed})
        return names | {run["run_id"]: run["failure"] for run in overviews}

    def _ask(self, name: str, options: dict[str, Any]) -> dict[str, Any]:
        """Only a profile's capabilities are known to be free of cost and effect."""
        capability = self._session.environment.capabilities.get(name)
        try:
            return (
                capability.function(options)
                if capability and isinstance(self._session, ProfileSession)
                else {}
            )
        except CapabilityError:
            return {}


@cache
def _language() -> dict[str, Entry]:
    entries = {name: Entry(entry.usage, _first_sentence(entry.doc)) for name, entry in catalog().items()}
    entries |= {name: Entry(member.usage[:3], "") for name, member in all_members().items()}
    return entries | dict.fromkeys(("nil", "true", "false", "*1", "*2", "*3"), Entry([], ""))


def _matching(word: str, choices: Iterable[str]) -> list[str]:
    """Those that begin with `word`, or else those whose last part does: `why` finds `explore/why`."""
    tail = word.lstrip('"')
    return [choice for choice in choices if choice.startswith(word)] or [
        choice for choice in choices if f"/{tail}" in choice or f"-{tail}" in choice
    ]


def _first_sentence(doc: str) -> str:
    sentence, stop, _ = " ".join(doc.split()).partition(". ")
    return sentence + stop.strip()


def _bare(text: str) -> str:
    return text[1:].replace("-", "_") if text.startswith(":") else text.strip('"')


def _is_plain(text: object) -> bool:
    """Whether this can go into the buffer as it is. Names in evidence are anybody's text."""
    return type(text) is str and text.isprintable() and not set(text) & set(' "\\')
