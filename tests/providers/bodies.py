"""Each protocol's requests and replies, live or as a line of a batch. A reply is an HTTP status and a body."""

from tests.providers.messages import MockRequest


def parse_request(protocol, body, model=None, batched=False):
    if protocol == "google":
        return MockRequest(model, body["contents"][-1]["parts"][0]["text"], body, batched)
    content = body["input" if protocol == "openai" else "messages"][-1]["content"]
    return MockRequest(body["model"], content if isinstance(content, str) else content[0]["text"], body, batched)


def build_anthropic_response(model, reply):
    if reply.status != 200:
        kinds = {401: "authentication_error", 402: "billing_error", 404: "not_found_error", 429: "rate_limit_error"}
        kind = kinds.get(reply.status, "api_error" if reply.status >= 500 else "invalid_request_error")
        return reply.status, {"type": "error", "error": {"type": kind, "message": reply.text}}
    return 200, {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": reply.text}] if reply.text else [],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}[reply.finish_reason],
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
    }


def build_google_response(model, reply):
    if reply.status != 200:
        status, name, message = {
            401: (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
            402: (400, "FAILED_PRECONDITION", "Please enable billing on your project."),
            404: (404, "NOT_FOUND", reply.text),
            429: (429, "RESOURCE_EXHAUSTED", reply.text),
        }.get(reply.status, (reply.status, "INTERNAL" if reply.status >= 500 else "INVALID_ARGUMENT", reply.text))
        details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
        error = {"code": status, "status": name, "message": message, "details": details if reply.status == 401 else []}
        return status, {"error": error}
    candidate = {"finishReason": {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}[reply.finish_reason]}
    if reply.text:
        candidate["content"] = {"role": "model", "parts": [{"text": reply.text}]}
    usage = {"promptTokenCount": reply.input_tokens, "candidatesTokenCount": reply.output_tokens}
    return 200, {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}


def build_openai_response(model, reply):
    if reply.status != 200:
        return _build_openai_error(reply)
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [text]}
    incomplete_reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(reply.finish_reason)
    return 200, {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "incomplete" if incomplete_reason else "completed",
        "incomplete_details": incomplete_reason and {"reason": incomplete_reason},
        "output": [message] if reply.text else [],
        "usage": {
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def build_chat_response(model, reply):
    if reply.status != 200:
        return _build_openai_error(reply)
    finish_reason = "content_filter" if reply.finish_reason == "refusal" else reply.finish_reason
    return 200, {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": reply.text or None},
                "finish_reason": finish_reason,
            }
        ],
        "usage": {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens},
    }


def _build_openai_error(reply):
    code = {401: "invalid_api_key", 402: "insufficient_quota", 429: "rate_limit_exceeded"}.get(reply.status)
    return 429 if reply.status == 402 else reply.status, {"error": {"message": reply.text, "type": code, "code": code}}


RESPONSE_BUILDERS = {
    "anthropic": build_anthropic_response,
    "google": build_google_response,
    "openai": build_openai_response,
    "chat": build_chat_response,
}
