"""PTC-Lisp as one tool of a Pydantic AI agent. Usage: python agent_tool.py MODEL "Who earns most?" """

import sys

from pydantic_ai import Agent, ModelRetry

import ptclisp


@ptclisp.tool(effect="read")
def list_staff(team: str | None = None) -> list[dict]:
    """People, each with a name, a team and a salary."""
    staff = [{"name": "Ada", "team": "core", "salary": 120}, {"name": "Bo", "team": "web", "salary": 90}]
    return [person for person in staff if team in (None, person["team"])]


TOOLS = [list_staff]
agent = Agent(instructions=f"Answer by running programs.\n\n{ptclisp.prompt(tools=TOOLS)}", retries=3)


@agent.tool_plain
async def run_program(source: str) -> str:
    """Run a PTC-Lisp program, and give what it printed and its value."""
    try:
        result = await ptclisp.run_async(source, tools=TOOLS)
    except ptclisp.LispError as error:
        raise ModelRetry(str(error)) from error
    return "\n".join([*result.prints, result.text])


if __name__ == "__main__":
    print(agent.run_sync(sys.argv[2], model=sys.argv[1]).output)
