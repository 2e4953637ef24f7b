"""Evidence written by hand, so that each test can break exactly one rule."""

import hashlib
import os
import struct

from ptclisp.analysis import OPERATOR, PROFILE, open_traces
from ptclisp.codec import encode

NO_BUDGET = {"cost": None, "total_tokens": None}


def sha(data):
    return hashlib.sha256(data if isinstance(data, bytes) else data.encode()).hexdigest()


def scope(mission):
    return {"environment": "mission", "mission_name": mission} if mission else {"environment": "workflow"}


class Story:
    """One run: `events` and `records` are plain lists that a test may edit before they are saved."""

    def __init__(self, run_id, *, second=0, trace_id=None, **start):
        self.run_id, self.trace_id, self.second = run_id, trace_id or run_id, second
        self.events, self.records, self.count, self.schema = [], [], 0, 10
        self.start = self.event("run-started", **{"missions": {"default": {}}, **start})

    def stamp(self):
        minute, second = divmod(self.second, 60)
        return f"2026-09-01T10:{minute:02}:{second:02}.{len(self.events) % 1000:03}000Z"

    def event(self, type_, /, **data):
        ids = {"run_id": self.run_id, "trace_id": self.trace_id, "sequence": len(self.events) + 1}
        self.events.append(
            {"schema_version": 2, **ids, "timestamp": self.stamp(), "type": type_, "data": data}
        )
        return data

    def record(self, type_, correlation, /, **payload):
        self.records.append({"record_type": type_, "correlation": correlation, "payload": payload})
        return payload

    def next_id(self, prefix):
        self.count += 1
        return f"{prefix}-{self.count}"

    def prelude(self, components, mission=None):
        """`components` maps each ID to its source and the IDs that it needs."""
        ids, framed = list(components), b"ptc.frozen-bundle.v2\0" + struct.pack(">I", len(components))
        for name, (source, needs) in sorted(components.items()):
            body = encode({"dependencies": sorted(needs), "source_hash": sha(source)})
            framed += (
                b"\1" + struct.pack(">I", len(name)) + name.encode() + struct.pack(">Q", len(body)) + body
            )
        edges = [sorted(map(ids.index, needs)) for _, needs in components.values()]
        projection = {"component_ids": ids, "dependency_indices": edges, "hash": sha(framed)}
        if mission:
            self.start["missions"][mission] = {"prelude": projection}
        else:
            self.start["workflow_prelude"] = projection
        for name, (source, _) in components.items():
            text = {"source": source, "source_hash": sha(source), "source_bytes": len(source.encode())}
            self.record("prelude-source", {"component_id": name}, **scope(mission), **text)
        return self

    def begin(self):
        self.event("evaluation-started", evaluation_id="w", environment="workflow")
        return self

    def call(self, name, arguments, result, *, mission=None, between=None, **stop):
        """A `result` of None leaves the call interrupted. `between` adds records before the output."""
        key = {"capability_id": self.next_id("capability")}
        subject = {**scope(mission), "name": name}
        route = {word: stop.pop(word) for word in ("alias", "installation_revision") if word in stop}
        self.event("capability-started", **key, **subject, **route)
        hashed = {"request_hash": "sha256:" + sha(encode(arguments))} if name == "llm-request" else {}
        self.record("capability-input", key, **subject, arguments=arguments, **({} if mission else hashed))
        if between:
            between(key)
        if result is not None:
            self.record("capability-output", key, **subject, result=result)
            self.event("capability-stopped", **key, **subject, **route, status=result["status"], **stop)
        return key["capability_id"]

    def ask(self, messages, *programs, content=None, system="be brief"):
        """One model turn. Returns the messages of a request that continues it."""
        reply = {"content": content}
        if programs:
            reply["tool_calls"] = [{"id": "c", "args": {"program": program}} for program in programs]
        self.call("llm-request", {"system": system, "messages": messages}, {"status": "ok", "value": reply})
        return [*messages, {"role": "assistant", **reply}, {"role": "tool", "content": "done"}]

    def evaluate(self, source, *, mission="default", status="returned", calls=(), parent="w"):
        """`calls` of None stands for a program that did not compile."""
        key = {"evaluation_id": self.next_id("evaluation")}
        text = {"program_kind": "ptc-lisp", "source_hash": sha(source), "source_bytes": len(source.encode())}
        edge = {"parent_evaluation_id": parent} if parent else {}
        self.event("evaluation-started", **key, **scope(mission), **text, **edge)
        self.record("evaluation-source", key, **scope(mission), source=source, **text)
        if calls is not None:
            refs = [{"ref": ref, "component_id": ref.split("/")[0]} for ref in calls]
            self.record("evaluation-analysis", key, **scope(mission), prelude_calls=refs)
        self.event("evaluation-stopped", **key, **scope(mission), **edge, status=status)
        return key["evaluation_id"]

    def exchange(self, key, request_id=1, mission=None, stderr=None):
        ids, wire = {**key, "request_id": request_id}, {"jsonrpc": "2.0", "id": request_id}
        common = {"transport": "stdio"} | ({"mission_name": mission} if mission else {})
        self.record("mcp-request", ids, **common, body={**wire, "method": "tools/call", "params": {}})
        if stderr:
            self.record("mcp-stderr", ids, **common, text=stderr, truncated=False)
        self.record("mcp-response", ids, **common, body={**wire, "result": {}})

    def raised(self, key, name):
        texts = {"exception_class": "KeyError", "message": "sku", "stacktrace": "at shop.py:3"}
        flags = {"message_truncated": False, "stacktrace_truncated": False}
        self.record("capability-exception", key, environment="workflow", name=name, **texts, **flags)

    def note(self, type_, **payload):
        return self.record(type_, {"evaluation_id": "w"}, environment="workflow", **payload)

    def fail(self, **details):
        self.note("execution-error", kind="workflow_failed", reason="type_error", details=details)
        self.event("evaluation-stopped", evaluation_id="w", environment="workflow", status="error")
        return self.stop("error", reason="type_error")

    def finish(self, value):
        digest = "sha256:" + sha(encode(value))
        self.record("run-result", {}, result_hash=digest, value=value)
        return self.stop(result_hash=digest)

    def stop(self, outcome="ok", **data):
        self.event("run-stopped", outcome=outcome, usage={"llm_budget": dict(NO_BUDGET)}, **data)
        return self

    def drop(self, *lost):
        """Take these events out of a stopped run, as a full sink would have."""
        counts = {}
        for event in lost:
            self.events.remove(event)
            counts[event["type"]] = counts.get(event["type"], 0) + 1
        stop = self.events[-1]
        self.events.insert(-1, {**stop, "type": "events-dropped", "data": {"counts": counts}})
        stop["sequence"] += 1
        stop["data"]["usage"]["events_dropped"] = dict(counts)
        return self

    def of(self, type_):
        return [
            each
            for each in self.events + self.records
            if type_ in (each.get("type"), each.get("record_type"))
        ]

    def trace(self):
        return b"".join(encode(event) + b"\n" for event in self.events)

    def payloads(self):
        head = {"schema_version": self.schema, "run_id": self.run_id, "trace_id": self.trace_id}
        for sequence, record in enumerate(self.records, 1):
            whole = {**head, "sequence": sequence, "timestamp": "2026-09-01T10:00:00.000000Z", **record}
            yield b"{%b}" % b",".join(encode(key) + b":" + encode(value) for key, value in whole.items())

    def artifact(self, payloads=None):
        """Sealed from the format's definition, and not by the code under test."""
        payloads = list(self.payloads()) if payloads is None else payloads
        header = b"PTCINS01" + struct.pack(">HHI", 1, self.schema, 16)
        frames, count = b"".join(struct.pack(">Q", len(each)) + each for each in payloads), len(payloads)
        sizes = len(frames) + 208, 16, len(frames), count, min(count, 1), count
        body = header + frames + b"PTCIFTR1" + struct.pack(">HHI6Q", 1, self.schema, 192, *sizes)
        body += bytes.fromhex(sha(self.run_id) + sha(self.trace_id) + sha(frames))
        return body + bytes.fromhex(sha(body + bytes(32)))


class Store:
    """A `traces` and an `inspection` directory."""

    def __init__(self, root):
        self.root, self.traces, self.inspection = root, root / "traces", root / "inspection"
        self.traces.mkdir(parents=True)
        self.inspection.mkdir()

    @staticmethod
    def ref(number):
        return f"cmd-{number:026}"

    def story(self, number=1, **start):
        return Story(self.ref(number) if isinstance(number, int) else number, **start)

    def rich(self, number=1):
        """A failed run with a record of every type but the result."""
        story = self.story(number).prelude({"util": ("(ns util)", []), "main": ("(ns main)", ["util"])})
        story.prelude({"util": ("(ns util) 2", []), "shop": ("(ns shop)", ["util"])}, "default").begin()
        messages = story.ask([{"role": "user", "content": "go"}], "(shop/stock)")
        story.evaluate("(shop/stock)", calls=["shop/stock"], status="continued")
        story.call(
            *("shop.stock", {"sku": "A"}, {"status": "ok", "value": 7.5}),
            mission="default",
            between=lambda key: story.exchange(key, 3, "default", "warming up"),
        )
        story.ask(messages, "(return 1)")
        child = story.evaluate("(return 1)")
        envelope = {"status": "error", "kind": "provider_error", "reason": "exception", "retryable?": False}
        story.call("lookup", {}, envelope, between=lambda key: story.raised(key, "lookup"))
        story.note("execution-prints", prints=["hello"], truncated=False)
        story.note("explicit-failure-value", value=None)
        return story.fail(boundary_producer={"complete?": True, "evaluation_ids": [child]})

    def trace_path(self, story, private=False):
        return self.traces / (story.run_id + (".private.jsonl" if private else ".jsonl"))

    def artifact_path(self, story):
        return self.inspection / f"{story.run_id}.ptcins"

    def save(self, *stories, private=False):
        for story in stories:
            self.trace_path(story, private).write_bytes(story.trace())
            self.artifact_path(story).write_bytes(story.artifact())
        return self

    def public(self, **options):
        return open_traces(self.traces, **options)

    def private(self, **options):
        """By a profile's rules, at the operator's scale."""
        bounds = {"record_bytes": PROFILE.record_bytes, "record_nesting": PROFILE.record_nesting}
        options.setdefault("ceilings", OPERATOR._replace(strict=True, **bounds))
        return self.operator(**options)

    def operator(self, **options):
        return open_traces(self.traces, inspection=self.inspection, **options)

    def items(self, story, collection, **filters):
        with self.save(story).private() as evidence:
            return list(evidence.items(story.run_id, collection, **filters))

    def open_files(self):
        """How many of the artifacts this process holds open."""
        inodes, held = {(each.stat().st_dev, each.stat().st_ino) for each in self.inspection.iterdir()}, 0
        for name in os.listdir("/dev/fd"):
            try:
                found = os.fstat(int(name))
            except OSError:
                continue
            held += (found.st_dev, found.st_ino) in inodes
        return held
