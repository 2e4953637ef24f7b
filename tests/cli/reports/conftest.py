import pytest

from ptclisp.analysis import run_project


@pytest.fixture
def record(write_project, ptc, tmp_path, monkeypatch):
    """Run a workflow with this body in the project that the test stands in. Gives the run's ID."""
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(body, *, manifest=None, **options):
        missions = {"missions": {"default": {}}}
        directory = write_project(body, libraries=["kernel"], **missions | (manifest or {}))
        monkeypatch.chdir(directory)
        return run_project(directory, **options).run_id

    return run


@pytest.fixture
def ask(record):
    """A run that asks a model once for each cost, which is None where the reply reports none."""

    def run(*costs, alias="big", content="hello"):
        tokens = [{"input": 10, "output": 2} for _ in costs]
        for each, cost in zip(tokens, costs):
            each |= {} if cost is None else {"total_cost": {"currency": "USD", "microunits": cost}}
        request = '(tool/llm-request {:messages [{:role "user" :content (str "question " %)}]})'
        replies = [{"content": content, "tokens": each} for each in tokens]
        return record(f"(count (mapv #{request} (range {len(costs)})))", models={alias: replies})

    return run
