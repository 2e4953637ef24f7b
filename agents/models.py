"""An agent's models, as the Kernel takes them. Scripts and functions may give a program as bare text."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias

from ..kernel.providers import Installation, Request
from ..kernel.providers.llm.host import install_models
from ..kernel.providers.llm.model import Model, OutputLimit
from ..kernel.providers.llm.script import Script, checked_replies, with_program_as_call
from ..kernel.providers.llm.sources import ModelSource, Opened

if TYPE_CHECKING:
    from pydantic_ai.models import Model as PydanticModel

    from ..kernel.execution.call import Call

ScriptedReply = str | Mapping[str, Any]
ModelFunction = Callable[[dict[str, Any]], ScriptedReply | Awaitable[ScriptedReply]]
AgentModel: TypeAlias = "str | PydanticModel | Model | ModelFunction | Sequence[ScriptedReply]"


def installation(alias: str, model: AgentModel) -> Installation:
    if isinstance(model, list | tuple):
        replies = checked_replies(alias, map(_spelt_out, model))
        return install_models({alias: replies})[alias]._replace(factory=_ChatScriptSource(replies))
    if callable(model):
        model = _answering_briefly(model)
    return install_models({alias: model})[alias]


def _spelt_out(reply: Any) -> Any:
    if type(reply) is not str:
        return reply
    text = reply.strip()
    return {"program": reply} if text.startswith("(") and text.endswith(")") else {"content": reply}


def _answering_briefly(function: ModelFunction) -> ModelFunction:
    def whole(reply: Any) -> Any:
        reply = _spelt_out(reply)
        return with_program_as_call(reply, None) if type(reply) is dict else reply

    async def whole_later(reply: Awaitable[Any]) -> Any:
        return whole(await reply)

    def answer(request: dict[str, Any]) -> Any:
        reply = function(request)
        return whole_later(reply) if isinstance(reply, Awaitable) else whole(reply)

    return answer


class _ChatScript(Script):
    """A script for a whole conversation: a run with a history starts after the replies that it holds."""

    _has_begun = False

    def skip(self, request: dict[str, Any]) -> None:
        self._pass_history(request)
        super().skip(request)

    def complete(self, request: dict[str, Any], limit: OutputLimit, call: "Call") -> Any:
        self._pass_history(request)
        return super().complete(request, limit, call)

    def _pass_history(self, request: dict[str, Any]) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        messages = request["messages"]
        for place, message in enumerate(messages):
            if message["role"] == "assistant":
                super().skip({"messages": messages[:place]})


class _ChatScriptSource(ModelSource):
    def __init__(self, replies: list[dict[str, Any]]) -> None:
        self._replies = replies

    def model(self, request: Request) -> Opened:
        return nullcontext((_ChatScript(self._replies), {}))
