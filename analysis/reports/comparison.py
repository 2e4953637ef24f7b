"""What differs between two runs: their steps, their code and providers, their time and cost."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..queries.pages import Json
from ..store.scalars import text_at
from .costs import Amount
from .diffs import DiffLine, text_diff
from .overview import Overview
from .pairing import StepPair, first_divergence, pair_steps
from .story import Story


class ComponentChange(NamedTuple):
    """`a` and `b` are the sources, if known. With no ID, a bundle changed and nothing shows where."""

    mission_name: str | None
    component_id: str | None
    change: Literal["added", "removed", "changed", "overridden"]
    a: str | None = None
    b: str | None = None

    @property
    def diff(self) -> list[DiffLine]:
        return [] if self.a is None or self.b is None else text_diff(self.a, self.b)


class SettingChange(NamedTuple):
    """A provider, tag, label or mission inventory that differs."""

    name: str
    a: str | None
    b: str | None


class TotalChange(NamedTuple):
    a: Amount
    b: Amount

    @property
    def change(self) -> int | None:
        """Between lower bounds it could go either way, so it is then None."""
        return self.b.known - self.a.known if self.a.exact and self.b.exact else None

    def as_json(self) -> Json:
        return {"a": self.a.value, "b": self.b.value, "change": self.change}


class RunComparison(NamedTuple):
    a: Overview
    b: Overview
    private: bool  # both runs have private records, so those were compared too
    rows: list[StepPair]
    first_divergence: int | None  # the index of the row whose difference happened first
    components: list[ComponentChange]
    settings: list[SettingChange]
    totals: dict[str, TotalChange]

    def as_json(self) -> Json:
        return self._asdict() | {
            "a": self.a.as_json(),
            "b": self.b.as_json(),
            "rows": [row.as_json() for row in self.rows],
            "components": [change._asdict() for change in self.components],
            "settings": [change._asdict() for change in self.settings],
            "totals": {name: total.as_json() for name, total in self.totals.items()},
        }


def compare(a: Story, b: Story, *, routine: bool = True) -> RunComparison:
    """Without `routine`, routine steps are left out."""
    rows = pair_steps(a, b, routine=routine)
    ours = _settings(a.run.item)
    theirs = _settings(b.run.item)
    return RunComparison(
        a=a.run,
        b=b.run,
        private=a.private and b.private,
        rows=rows,
        first_divergence=first_divergence(rows),
        components=list(_components(a, b)),
        settings=[
            SettingChange(name, ours.get(name), theirs.get(name))
            for name in sorted(ours | theirs)
            if ours.get(name) != theirs.get(name)
        ],
        totals={name: TotalChange(amount, b.run.totals[name]) for name, amount in a.run.totals.items()},
    )


class _RecordedBundle(NamedTuple):
    """The components of the workflow or of one mission. `sources` and `overrides` go by their IDs."""

    hash: str | None
    ids: list[str]
    sources: dict[str, str]
    overrides: dict[str | None, str | None]


def _components(a: Story, b: Story) -> Iterator[ComponentChange]:
    for mission in [None, *(a.run.item["missions"] | b.run.item["missions"])]:
        ours = _bundle(a, mission)
        theirs = _bundle(b, mission)
        if ours.hash != theirs.hash:
            yield from list(_changes(mission, ours, theirs)) or [ComponentChange(mission, None, "changed")]


def _changes(
    mission: str | None, ours: _RecordedBundle, theirs: _RecordedBundle
) -> Iterator[ComponentChange]:
    for name in dict.fromkeys([*ours.ids, *theirs.ids]):
        old = ours.sources.get(name)
        new = theirs.sources.get(name)
        if name not in ours.ids:
            yield ComponentChange(mission, name, "added", old, new)
        elif name not in theirs.ids:
            yield ComponentChange(mission, name, "removed", old, new)
        elif old is not None and new is not None:
            if old != new:
                yield ComponentChange(mission, name, "changed", old, new)
        elif ours.overrides.get(name) != theirs.overrides.get(name):
            yield ComponentChange(mission, name, "overridden", old, new)


def _bundle(story: Story, mission: str | None) -> _RecordedBundle:
    run = story.run.item
    prelude = run["workflow_prelude"] if mission is None else run["missions"].get(mission, {}).get("prelude")
    return _RecordedBundle(
        hash=prelude["hash"] if prelude else None,
        ids=prelude["component_ids"] if prelude else [],
        sources={
            item["component_id"]: item["source"]
            for item in story.components
            if item["mission_name"] == mission
        },
        overrides={
            text_at(item, "component_id"): text_at(item, "source_hash")
            for item in run["component_overrides"]
            if text_at(item, "target", "mission") == mission
        },
    )


def _settings(run: Json) -> dict[str, str | None]:
    settings = {f"label {key}": text_at(run, key) for key in ("name", "model", "provider")}
    settings |= {f"tag {key}": text_at(run, "tags", key) for key in run["tags"]}
    for name in run["missions"]:
        settings[f"mission {name} inventory"] = text_at(run, "missions", name, "inventory_hash")
    for item in run["connector_snapshots"]:
        model = text_at(item, "acquisition", "resolved_model") or text_at(item, "declaration", "source")
        parts = model, text_at(item, "declaration", "installation_revision"), text_at(item, "snapshot_hash")
        settings[f"provider {text_at(item, 'provider')}"] = " ".join(filter(None, parts))
    return settings
