"""Past a modest number of tools, a model is told to search, and a run pays only for those that it names."""

import json
from hashlib import sha256

import pytest
from crowded_tools import crowd

import ptclisp
from ptclisp import tool
from ptclisp.agents import Agent
from ptclisp.kernel import Application, Capability, Kernel, MemorySink, Mission

DESCRIPTIONS = {
    "crm.create_contact": "Add a person to the address book.",
    "crm.getContactByEmail": "Look a person up. The address must be exact.",
    "crm.list_companies": "Every company, newest first.",
    "drive.delete_file": "Move a file to the bin.",
    "drive.share_file": "Let another person read or edit a file. They get an email.",
    "git.create_repository": "Start an empty repository.",
    "git.list_issues": "The open issues of a repository.",
    "git.list_issue_comments": "What people said under one issue.",
    "mail.send": "Send an email to one or more people.",
    "wx": "Tomorrow's weather forecast for a city.",
    "überweisung": "Überweist Geld auf ein Konto.",
}
TOOLS = [tool(lambda id: id, name=name, description=about) for name, about in DESCRIPTIONS.items()]


def program(text):
    return {"tool_calls": [{"id": "1", "name": "run_ptc_lisp", "args": {"program": text}}]}


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("send an email", "mail.send"),
        ("find a contact by email", "crm.getContactByEmail"),
        ("company", "crm.list_companies"),
        ("remove files", "drive.delete_file"),
        ("new repo", "git.create_repository"),
        ("issues", "git.list_issues"),
        ("comments on an issue", "git.list_issue_comments"),
        ("What will the weather be in Oslo?", "wx"),
        ("tool/drive.share-file", "drive.share_file"),
        ("Geld überweisen", "überweisung"),
    ],
)
def test_a_search_puts_the_best_tool_first(query, best):
    found = ptclisp.run("(find-tools data/query)", data={"query": query}, tools=TOOLS + crowd(100)).value
    assert found[0].startswith(f"(tool/{best} {{:id :any}}) ; ")


def test_a_search_gives_few_short_lines():
    wide = tool(lambda id: id, name="wide", description="Refund " + "slowly " * 500)
    searches = '[(find-tools "refund") (find-tools "delete") (find-tools "get" 2) (find-tools "the zzz")]'
    refunds, deletes, two, none = ptclisp.run(searches, tools=[wide, *crowd(100)]).value
    assert (
        refunds[0]
        == "(tool/refund-payment {:id :int, :note :string?}) -> :map ; Pay a customer's money back."
    )
    assert len(refunds[1]) < 240
    assert (len(deletes), len(two), none) == (8, 2, [])


def test_dir_lists_a_group():
    assert ptclisp.run('[(dir "tool/drive.*") (count (dir tool))]', tools=TOOLS).value == [
        ["tool/drive.delete_file", "tool/drive.share_file"],
        len(TOOLS),
    ]


@pytest.mark.parametrize("grouped", [True, False])
@pytest.mark.parametrize("count", [41, 500, 5_000])
def test_prompts_stay_short(count, grouped, asked):
    tools = crowd(count, grouped)
    model = asked("Done.")
    Agent(model, tools=tools).run_sync("Refund.")
    for text in [ptclisp.prompt(tools=tools), model.requests[0]["system"]]:
        assert len(text) < 8_000
        assert f"There are {count:,} tools" in text
        assert (f"crm.* ({count // 10})" in text) == (grouped and count > 41)
        assert ("refund-payment" in text) == (count == 41)


def test_tools_are_listed_until_they_are_many_or_long():
    assert ptclisp.prompt(tools=crowd(40)).count("{:id :int") == 40
    wordy = [tool(each, description="word " * 400) for each in crowd(12)]
    assert "There are 12 tools" in ptclisp.prompt(tools=wordy)


def test_an_agent_finds_a_tool_reads_about_it_and_calls_it(asked):
    model = asked(
        program('(find-tools "give the money back")'),
        program("(doc tool/refund-payment)"),
        program("(return (tool/refund-payment {:id 7}))"),
    )
    run = Agent(model, tools=crowd(500)).run_sync("Refund order 7.")
    assert run.output == {"tool": "refund-payment", "id": 7}
    told = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert "(tool/refund-payment {:id :int" in told[0]
    assert "It takes a few days." in told[1]
    assert "Effect: write" in told[1]


def test_a_search_leaves_out_what_a_model_is_not_told_of():
    granted = [Capability.of(*crowd(1)), Capability("refund-all", dict, model_visible=False)]
    kernel = Kernel(Application(None, [], {"work": Mission()}), mission_capabilities={"work": granted})
    with kernel.session("work") as session:
        found = session.evaluate('[(count (find-tools "refund capability")) (dir tool)]').value
    assert found == [1, ["tool/refund-payment"]]


def test_the_trace_still_identifies_the_whole_inventory():
    application = Application(None, [], {"work": Mission(data={"n": 1})})
    events = MemorySink()
    kernel = Kernel(application, mission_capabilities={"work": crowd(50)}, events=events)
    with kernel.session() as session:
        text = session.evaluate('(tool/kernel-mission-inventory {:mission "work"})').value
    assert text == json.dumps(json.loads(text), sort_keys=True, separators=(",", ":"))
    assert len(json.loads(text)["capabilities"]) == 50
    facts = json.loads(events.lines[0])["data"]["missions"]["work"]
    assert (facts["inventory_hash"], facts["inventory_bytes"]) == (
        sha256(text.encode()).hexdigest(),
        len(text),
    )


def test_an_unused_tool_is_never_looked_into():
    def broken(*arguments):
        """Takes no names, so it cannot be a tool."""

    assert ptclisp.run("(tool/refund-payment {:id 1})", tools=[broken, *crowd(50)]).value["id"] == 1


def test_a_long_list_is_read_as_it_is_now():
    def first():
        return 1

    tools = [*crowd(50), first]
    assert ptclisp.run("(tool/first)", tools=tools).value == 1
    first.__name__ = "renamed"
    assert ptclisp.run("(tool/renamed)", tools=tools).value == 1
    with pytest.raises(ptclisp.LispError, match="not granted"):
        ptclisp.run("(tool/first)", tools=tools)
    tools[0] = first
    with pytest.raises(TypeError, match="Two tools are named renamed"):
        ptclisp.run("1", tools=tools)
