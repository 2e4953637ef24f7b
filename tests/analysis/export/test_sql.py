"""The manual's SQL gives the counters."""

import re
import shutil
from pathlib import Path

import duckdb
import pytest

from ptclisp.analysis import export_parquet

PAGE = (Path(__file__).parents[3] / "docs/export.md").read_text("utf-8")
SQL = dict(re.findall(r"^```sql\n-- (\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
BY_MODEL = SQL["llm_usage"].replace("alias, installation_revision", "resolved_model")
NARROWED = [
    ({}, "true"),
    ({"mission_name": "é"}, "mission_name = 'é'"),
    (
        {"tags": {"cohort": "baseline"}},
        "run_id IN (SELECT run_id FROM runs WHERE tags['cohort'] = 'baseline')",
    ),
    ({"from": "2026-09-02T00:00:00Z"}, "date >= DATE '2026-09-02'"),
    ({"status": "none"}, "false"),
]


def usage_row(row):
    keys = ("input", "output", "cache_creation", "cache_read", "total_cost")
    usage = {key: amount for key in keys if (amount := row.pop(key)) is not None}
    if "total_cost" in usage:
        usage["total_cost"] = {"currency": "USD", "microunits": usage["total_cost"]}
    return row | {"usage": usage}


def counters(query):
    models = {row["resolved_model"]: usage_row(row) for row in query(BY_MODEL)}
    missions = {row["mission_name"]: row["evaluations"] for row in query(SQL["evaluations_by_mission"])}
    return query(SQL["counts"])[0] | {
        "evaluations_by_mission": missions,
        "llm_usage": list(map(usage_row, query(SQL["llm_usage"] + "ORDER BY 1, 2"))),
        "unattributed_model_calls": models.pop(None, {"calls": 0})["calls"],
        "llm_usage_by_model": [models[name] for name in sorted(models)],
    }


@pytest.fixture
def agrees(store, random_story, tmp_path):
    """Check an engine, given its function from SQL to rows and its way to name a table's files."""
    vast, most = store.story("vast").begin(), 2**53 - 1
    cost = {"total_cost": {"currency": "USD", "microunits": most}}
    for alias, usages in {
        "at the cap": [{"input": most} | cost],
        "past 64 bits": [{"output": most, "cache_read": 1} | cost] * 1_025,
        "cost unknown": [cost, cost, {"input": 1}],
    }.items():
        for usage in usages:
            vast.call(
                "llm-request", {}, {"status": "ok"}, alias=alias, installation_revision="1", usage=usage
            )
    evidence = store.save(vast, *map(random_story, range(150))).public()
    export_parquet(evidence, tmp_path / "dataset")
    whole = evidence.counters()
    assert {"total_cost" in row["usage"] for row in whole["llm_usage_by_model"]} == {True, False}
    assert [row["alias"] for row in whole["llm_usage"] if row["usage_overflow"]] == ["past 64 bits"]

    def check(query, files):
        for filters, condition in NARROWED:
            for table, where in (("runs", "true"), ("events", condition), ("model_calls", condition)):
                source = files(tmp_path / "dataset" / table)
                query(f"CREATE OR REPLACE TEMPORARY VIEW {table} AS SELECT * FROM {source} WHERE {where}")
            expected = evidence.counters(filters)
            assert counters(query) | {"snapshot_hash": evidence.snapshot_hash} == expected, filters

    return check


def test_in_duckdb(agrees):
    with duckdb.connect() as engine:

        def query(sql):
            result = engine.sql(sql)
            return None if result is None else [dict(zip(result.columns, row)) for row in result.fetchall()]

        agrees(query, lambda table: f"'{table}/*/*.parquet'")


def test_in_spark(agrees, tmp_path, monkeypatch):
    pyspark = pytest.importorskip("pyspark.sql", reason="`pip install pyspark` to run the SQL in Spark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.driver.host": "127.0.0.1",
    }
    with pyspark.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        agrees(
            lambda sql: [row.asDict() for row in spark.sql(sql).collect()], lambda table: f"parquet.`{table}`"
        )
        for table in ("runs", "capability_calls"):
            rows = spark.read.parquet(f"dataset/{table}")
            assert {("started_at", "timestamp"), ("date", "date")} <= set(rows.dtypes)
            assert rows.where("to_date(started_at) IS NOT NULL").count() > 100
