"""Ollama's context limit and settings, and the prompt files of Eva-4B. The prompts here are invented."""

import json

import pytest

import sidestep
from sidestep.llm.prompts import Prompt
from sidestep.records import Pair
from tests.providers import MockReply
from tests.providers.fixtures import PROVIDERS

PAIR = Pair("When does it ship?", "In May.")
FORMAT_TEMPLATE = 'Q: {question}\nA: {answer}\nReply {{"label": "direct|intermediate|fully_evasive"}}'


def score_pair(model, pair=PAIR, **options):
    (verdict,) = sidestep.load(model, **options).score([pair])
    return verdict


@pytest.mark.parametrize(
    ("token_count", "context_length", "truncated_count"),
    [(4200, 4096, 4096), (4200, 4096, 2050), (9000, 3000, 3000), (4096, 8192, None), (1500, 4096, None)],
)
def test_a_truncated_prompt_gives_no_label(providers, tmp_path, token_count, context_length, truncated_count):
    def reply_with_token_count(request):
        count = len(request.prompt.split()) + token_count // 4
        return MockReply('{"label": "direct"}', input_tokens=count if count <= context_length else truncated_count)

    providers.responder = reply_with_token_count
    (tmp_path / "prompt.txt").write_text("{{question}} {{answer}}")
    pair = Pair("When?", "soon " * (token_count - token_count // 4 - 1))
    verdict = score_pair(providers.format_model_spec("small"), pair, prompt=tmp_path / "prompt.txt")
    assert verdict.label == (None if truncated_count else "direct")
    assert ("OLLAMA_CONTEXT_LENGTH" in (verdict.skipped or "")) == bool(truncated_count)


def test_score_names_and_takes_the_output_cap_and_thinking(providers, monkeypatch):
    model = providers.format_model_spec("small")
    providers.responder = lambda _: MockReply("Hmm", "length")
    assert "SIDESTEP_MAX_TOKENS" in score_pair(model).skipped
    monkeypatch.setenv("SIDESTEP_MAX_TOKENS", "9000")
    monkeypatch.setenv("SIDESTEP_THINKING", "off")
    score_pair(model)
    score_pair("openai:gpt-5.2")
    server_body, openai_body = (request.body for request in providers.requests[-2:])
    assert (server_body["max_tokens"], server_body["reasoning_effort"]) == (9000, "none")
    assert openai_body["reasoning"]["effort"] == "none"
    monkeypatch.setenv("SIDESTEP_THINKING", "never")
    with pytest.raises(sidestep.UsageError, match="SIDESTEP_THINKING"):
        sidestep.load(PROVIDERS[0])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("prompt.txt", FORMAT_TEMPLATE),
        ("script.py", f"TEMPLATE = {FORMAT_TEMPLATE!r}\nraise SystemExit(f'{{question}}')"),
    ],
)
def test_single_brace_prompts_render_like_str_format(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    rendered = Prompt.load_annotator_prompt(tmp_path / name).render_pair(PAIR)
    assert rendered == FORMAT_TEMPLATE.format(question=PAIR.question, answer=PAIR.answer)


@pytest.mark.parametrize("key", ["rasiah", "label"])
def test_the_label_is_read_under_the_key_of_the_prompt(providers, tmp_path, key):
    (tmp_path / "prompt.txt").write_text('{{question}} {{answer}} {"rasiah":"direct|intermediate|fully_evasive"}')
    providers.responder = lambda _: MockReply(json.dumps({key: "intermediate", "confidence": 0.8}))
    assert score_pair(providers.format_model_spec("small"), prompt=tmp_path / "prompt.txt").label == "intermediate"
    assert providers.requests[0].body["response_format"]["json_schema"]["schema"]["required"] == ["rasiah"]


def test_eva_4b_with_a_built_in_prompt_is_told_where_its_own_is(providers, tmp_path, caplog):
    (tmp_path / "prompt.txt").write_text(FORMAT_TEMPLATE)
    for prompt, is_warned in ((tmp_path / "prompt.txt", False), (None, True)):
        sidestep.load(providers.format_model_spec("FutureMa/Eva-4B-V2"), prompt=prompt)
        assert ("eva4b_inference.py" in caplog.text) == is_warned
