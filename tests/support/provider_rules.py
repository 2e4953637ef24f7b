"""What the real providers refuse. Each rule gives the provider's complaint, or None.

A path such as `profiles/anthropic.py` is in the source of pydantic-ai 2.85. `given` holds the messages
that the server has sent so far, in the provider's own format.
"""

import base64


def chat(body, given):
    """Chat Completions, as DeepSeek, OpenRouter and Gemini's compatible endpoint serve it."""
    deepseek = body["model"].startswith("deepseek-")
    # providers/deepseek.py, openai_responses_supports_json_schema_output
    if deepseek and body.get("response_format", {}).get("type") == "json_schema":
        return "This response_format type is unavailable now"
    # providers/deepseek.py, supports_forced_tool_choice_with_thinking
    if deepseek and body.get("reasoning_effort") != "none" and body.get("tool_choice", "auto") != "auto":
        return "Thinking mode does not support this tool_choice"
    waiting = []
    for message in [*body["messages"], {"role": "user"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "A tool message must answer a tool call of the message before it."
            waiting.remove(message["tool_call_id"])
            continue
        # providers/openai.py, rejects_unpaired_tool_calls
        if waiting:
            return "An assistant message with 'tool_calls' must be followed by tool messages."
        if message["role"] != "assistant":
            continue
        calls = message.get("tool_calls", [])
        waiting = [call["id"] for call in calls]
        # openai/types/chat/chat_completion_assistant_message_param.py
        if not calls and not message.get("content"):
            return "Invalid assistant message: content or tool_calls must be set."
        if not all(call["id"] and type(call["function"]["arguments"]) is str for call in calls):
            return "A tool call needs an id, and its arguments as a string."
        # providers/deepseek.py, openai_chat_thinking_requires_field_on_tool_calls: whoever wrote the turn
        thinking = deepseek and body.get("reasoning_effort") != "none"
        if thinking and calls and "reasoning_content" not in message:
            return "The `reasoning_content` in the thinking mode must be passed back to the API."
        for original in given:
            own_calls = original.get("tool_calls", [])
            if [call.get("id") for call in own_calls] != waiting or original["content"] != message.get(
                "content"
            ):
                continue
            # providers/deepseek.py, openai_chat_send_back_thinking_parts
            if original.get("reasoning_content", "") != message.get("reasoning_content", ""):
                return "The `reasoning_content` in the thinking mode must be passed back to the API."
            # models/openai/_chat_completions.py, map_tool_call_provider_details
            if [call.get("extra_content") for call in own_calls] != [c.get("extra_content") for c in calls]:
                return "Function call is missing a thought_signature."
            # models/openrouter.py, reasoning_details
            signed = [detail["signature"] for detail in original.get("reasoning_details", [])]
            if signed != [detail.get("signature") for detail in message.get("reasoning_details", [])]:
                return "Invalid `signature` in `thinking` block."
    return None


def responses(body, given):
    items = body["input"]
    # https://github.com/vectorize-io/hindsight/issues/58
    if body["max_output_tokens"] < 16:
        return "Invalid 'max_output_tokens': integer below minimum value."
    # profiles/__init__.py, rejects_unpaired_tool_calls
    calls = {item["call_id"] for item in items if item.get("type") == "function_call"}
    if calls != {item["call_id"] for item in items if item.get("type") == "function_call_output"}:
        return "No tool output found for function call."
    # openai/types/responses/response_create_params.py: with nothing stored, reasoning travels encrypted
    sealed = {item["id"]: item["encrypted_content"] for output in given for item in _of(output, "reasoning")}
    sent = {item["id"]: item.get("encrypted_content") for item in _of(items, "reasoning")}
    if not sent.items() <= sealed.items():
        return "Item not found. Items are not persisted when `store` is set to false."
    # models/openai/_settings.py, openai_send_reasoning_ids: an item and its reasoning go together
    for output in given:
        named = {item["id"] for item in _of(output, "function_call")} & {item.get("id") for item in items}
        if named and any(item["id"] not in sent for item in _of(output, "reasoning")):
            return "Item of type 'function_call' was provided without its required 'reasoning' item."
    return None


def anthropic(body, given):
    thinking = body.get("thinking", {})
    # anthropic/types/thinking_config_enabled_param.py
    if thinking.get("type") == "enabled" and not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
        return "`max_tokens` must be greater than `thinking.budget_tokens`, which is at least 1024."
    # anthropic/types/thinking_block_param.py: a block goes back as it came
    signed = [block for content in given for block in _of(content, "thinking")]
    waiting = set()
    for message in body["messages"]:
        blocks = message["content"]
        # The API's own words, which many clients quote. Its SDK's types do not state the rule.
        if not blocks or any(not block["text"].strip() for block in _of(blocks, "text")):
            return "All messages must have non-empty content."
        # models/anthropic/_message_passes.py
        if waiting != {block["tool_use_id"] for block in _of(blocks, "tool_result")}:
            return "`tool_use` ids were found without `tool_result` blocks immediately after."
        waiting = {block["id"] for block in _of(blocks, "tool_use")}
        if any(block not in signed for block in _of(blocks, "thinking")):
            return "Invalid `signature` in `thinking` block."
        # https://github.com/openai/openai-agents-python/issues/1704
        for content in given:
            same = waiting and waiting == {block["id"] for block in _of(content, "tool_use")}
            if same and _of(content, "thinking") and blocks[0]["type"] != "thinking":
                return "Expected `thinking` or `redacted_thinking`, but found `tool_use`."
    return None


def google(body, given):
    # models/google.py: the first function call of a turn carries its thought signature back
    signatures = {
        part["functionCall"]["id"]: part["thoughtSignature"]
        for parts in given
        for part in parts
        if "functionCall" in part and "thoughtSignature" in part
    }
    waiting = 0
    for content in body["contents"]:
        parts = content["parts"]
        # https://github.com/google-gemini/gemini-cli/issues/5443
        if waiting != sum("functionResponse" in part for part in parts):
            return "The number of function response parts must equal the number of function call parts."
        waiting = sum("functionCall" in part for part in parts)
        for part in parts:
            wanted = signatures.get(part.get("functionCall", {}).get("id"))
            if wanted and base64.urlsafe_b64decode(part.get("thoughtSignature", "")) != base64.b64decode(
                wanted
            ):
                return "Function call is missing a thought_signature in functionCall parts."
    return None


def _of(items, kind):
    return [item for item in items if item.get("type") == kind]
