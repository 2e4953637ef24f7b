"""An agent that waits for approval, and goes on in another process. Its replies are scripted.

python refund_agent.py            starts a run, which stops before the refund
python refund_agent.py approve    approves what waits, and resumes it
"""

import sys

from ptclisp.agents import Agent, AgentEvent, CallStarted, ModelText, ProgramStarted, tool

ORDERS = [
    {"id": 1, "item": "kettle", "cents": 3400, "days_late": 0},
    {"id": 2, "item": "teapot", "cents": 2150, "days_late": 9},
]
SCRIPT = [
    "(def late (filter #(> (:days-late %) 7) (tool/list-orders {})))",
    "(map #(tool/refund (select-keys % [:id :cents])) late)",
    "The teapot came nine days late, so I have refunded its $21.50.",
]


def list_orders() -> list[dict]:
    """The customer's orders."""
    return ORDERS


def refund(id: int, cents: int) -> str:
    """Pay an order back."""
    return f"receipt-{id}"


def show(event: AgentEvent) -> None:
    match event:
        case ProgramStarted(program=program):
            print(f"  program  {program}")
        case CallStarted(name=name, arguments=arguments):
            print(f"  call     {name} {arguments}")
        case ModelText(text=text):
            print(f"  says     {text}")


def main(arguments: list[str]) -> None:
    tools = [tool(list_orders, effect="read"), tool(refund, approval=True)]
    agent = Agent(SCRIPT, tools=tools, record=".ptc")
    if arguments == ["approve"]:
        for waiting in agent.unfinished():
            run = agent.resume_sync(waiting.id, approve=[call.id for call in waiting.pending], on_event=show)
            print(f"{run.id} is {run.status}")
        return
    run = agent.run_sync("Refund whatever came over a week late.", on_event=show)
    for call in run.pending:
        print(f"{run.id} waits for approval of {call.name} {call.arguments}")


if __name__ == "__main__":
    main(sys.argv[1:])
