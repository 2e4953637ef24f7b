import re
from pathlib import Path

import pytest
from served import connected, description, told

from ptclisp.agents import Agent

pytestmark = pytest.mark.anyio


def failed_run():
    agent = Agent(['(fail "the card of Ada was refused")'], record=".ptc")
    return agent.run_sync("Charge Ada.", labels={"customer": "Ada"}).id


async def test_an_assistant_follows_the_description_to_the_cause():
    run_id = failed_run()
    async with connected("--traces", ".ptc") as client:
        (tool,) = (await client.list_tools()).tools
        assert tool.annotations.read_only_hint
        lead = tool.description[:2000]
        assert "--private" in lead
        programs = re.findall(r"\((?:explore/|analysis/|dir |doc )[^()]*\)", lead)
        assert len(programs) >= 8
        for program in programs:
            assert "Ada" not in await told(client, f'(let [id "{run_id}"] {program})')
        assert run_id in await told(client, "(explore/why)")
        text = await told(client, f'(explore/items "{run_id}" "turns")', fails=True)
        assert "private" in text


@pytest.mark.parametrize("flags", [["--private"], ["--inspection", ".ptc/inspection"]])
async def test_private_evidence_needs_its_flag(flags):
    failed_run()
    async with connected("--traces", ".ptc", *flags) as client:
        assert "the card of Ada was refused" in await told(client, "(explore/why)")
        assert '"customer" "Ada"' in await told(client, "(explore/runs)")
        collections = re.findall(r'"(\w+)"', re.search("Private records.*", await description(client))[0])
        assert len(collections) == 3
        for collection in collections:
            await told(client, f'(explore/items "latest" "{collection}")')


async def test_runs_recorded_after_the_start_are_seen_and_definitions_stay():
    Path(".ptc").mkdir(mode=0o700)
    async with connected("--traces", ".ptc") as client:
        assert "=> 0" in await told(client, "(defn seen [] (count (explore/runs))) (seen)")
        for count in (1, 2):
            run_id = failed_run()
            assert f"=> {count}" in await told(client, "(seen)")
            assert run_id in await told(client, "(explore/why)")
        Path(".ptc").rename("moved")
        assert "no traces at .ptc" in await told(client, "(seen)", fails=True)
        Path("moved").rename(".ptc")
        assert "=> 2" in await told(client, "(seen)")


async def test_a_prelude_swaps_the_api():
    run_id = failed_run()
    Path("mine.clj").write_text(
        """(ns analysis "Mine." {:visibility :prompt})
        (defn ids "The ID of each run." [] (map :run_id (:items (cap/unwrap! (tool/analysis-runs {})))))"""
    )
    async with connected("--traces", ".ptc", "--prelude", "mine.clj") as client:
        text = await description(client)
        assert "analysis/ids" in text
        assert "explore/why" not in text
        assert "analysis/runs" not in text
        assert run_id in await told(client, "(analysis/ids)")
    assert "explore is left out" in Path("log.txt").read_text()
