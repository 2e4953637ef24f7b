"""The JSON Schemas that we publish, for editors and scripts. A file's is the one that its loader checks."""

from typing import Any

from ..kernel.documents import manifest, project
from ..kernel.documents.host import host_schema
from .running import envelope
from .running.providers import FACTORIES

TITLES = {
    "project": "ptc-project.json: where an application's files are",
    "manifest": "ptc.json: an application",
    "host": "ptc-host.json: providers, credentials and ceilings",
    "envelope": "The envelope that a command writes",
}


def published_schema(name: str) -> dict[str, Any]:
    """`name` is a key of TITLES."""
    fixed = {"project": project.SCHEMA, "manifest": manifest.SCHEMA, "envelope": envelope.SCHEMA}
    schema = host_schema(FACTORIES) if name == "host" else fixed[name]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": TITLES[name], **schema}
