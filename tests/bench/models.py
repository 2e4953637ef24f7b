"""What one model call costs around the model, beside a pydantic-ai Agent. The best of five, in CPU time."""

import asyncio
import sys
import time
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from ptclisp.analysis.running.providers import FACTORIES
from ptclisp.kernel import Application, Component, Kernel, MemorySink
from ptclisp.kernel.providers import Installation, Selection
from ptclisp.kernel.providers.llm.live.selectors import parse_selector

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from model_server import ModelServer  # noqa: E402

CALLS = 50
SOURCE = f"""(ns main)
(defn run [input]
  (mapv (fn [_] (get (llm/request {{:messages [{{:role "user" :content (:text input)}}]}}) "content"))
        (range {CALLS})))"""


def ours(text, **host):
    components, limits = [Component("main", SOURCE, ["llm"]), "llm"], {"llm_total_tokens": 10**9}
    selected = [Selection("m", "workflow")]
    kernel = Kernel(Application("main/run", components, providers=selected, limits=limits), **host)
    return best(lambda: kernel.run({"text": text}, events=MemorySink()).value)


def theirs(text, connect):
    async def ask():
        async with Agent(connect()) as agent:
            return [(await agent.run(text)).output for _ in range(CALLS)]

    return best(lambda: asyncio.run(ask()))


def best(work):
    rounds = []
    for _ in range(5):
        began = time.process_time()
        assert work() == ["ok"] * CALLS
        rounds.append(time.process_time() - began)
    return min(rounds) / CALLS * 1e6


async def answer(messages, info):
    return ModelResponse([TextPart("ok")])


if __name__ == "__main__":
    with ModelServer() as server:
        selector = f"openai-compat:{server.url}/v1|local"
        live = {
            "installations": {"m": Installation("llm", "v1", {"model": selector})},
            "factories": FACTORIES,
        }
        cases = [
            ("a function", {"models": {"m": lambda request: "ok"}}, lambda: FunctionModel(answer)),
            ("loopback, with the server", live, lambda: parse_selector(selector).connect(None, None)),
        ]
        for label, host, connect in cases:
            for text in ("Hello.", "word " * 40_000):
                times = f"{ours(text, **host):8.0f} µs   Agent {theirs(text, connect):8.0f} µs"
                print(f"{label:26}{len(text):8,} bytes{times}")
