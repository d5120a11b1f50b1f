"""Tokenization of a pair's prompt, and of each label's reply, in a model's chat template."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from sidestep.errors import SidestepError
from sidestep.llm.prompts import Prompt
from sidestep.records import Pair
from sidestep.scoring.causal.packing import Tokens, get_common_prefix_length
from sidestep.scoring.causal.reply_format import format_reply

_ELLIPSIS = " [...] "
_MIN_PAIR_TOKENS = 32
_MAX_CHARACTERS_PER_TOKEN = 16


class ChatEncoder:
    """Encodes one prompt in one model's chat template. The scorer and the trainer share it, so their tokens match."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, prompt: Prompt, max_tokens: int) -> None:
        self._tokenizer = tokenizer
        self._prompt = prompt
        self.truncated_count = 0
        """The number of pairs truncated to fit `max_tokens`."""
        self.replies = {label: self._encode_reply(label) for label in prompt.labels}
        """Each label's reply tokens, including the end-of-turn token."""

        replies = list(self.replies.values())
        self.reply_prefix = replies[0][: get_common_prefix_length(replies)]
        """The common prefix of all replies."""
        self.label_token_ids = [int(reply[len(self.reply_prefix)]) for reply in replies]
        """Each label's first token after `reply_prefix`."""
        if len(set(self.label_token_ids)) < len(replies):
            raise SidestepError(
                f"{tokenizer.name_or_path}: its tokenizer starts two labels with the same token, "
                "so one forward pass cannot distinguish them."
            )

        self._max_prompt_tokens = max_tokens - max(map(len, replies))
        (empty_prompt,) = self._tokenize_texts([self.render_prompt(Pair("", ""))])
        if (deficit := len(empty_prompt) + _MIN_PAIR_TOKENS - self._max_prompt_tokens) > 0:
            raise SidestepError(
                f"The prompt {prompt.name} is too long for a limit of {max_tokens} tokens: "
                f"max_tokens must be at least {max_tokens + deficit}."
            )

    def render_prompt(self, pair: Pair) -> str:
        """Return the model's input text for `pair`, up to the start of the reply."""
        message = self._prompt.render_pair(pair)
        if not self._tokenizer.chat_template:
            return f"{self._tokenizer.bos_token or ''}{message}\n"
        return self._apply_chat_template([{"role": "user", "content": message}], add_generation_prompt=True)

    def encode_prompts(self, pairs: Sequence[Pair]) -> list[Tokens]:
        """Return the prompt tokens of each of `pairs`, truncated so that the longest reply fits in `max_tokens`."""
        # Tokenization is the slow step, so very long pairs are first truncated by character count.
        bounded = [truncate_pair(pair, self._max_prompt_tokens * _MAX_CHARACTERS_PER_TOKEN) for pair in pairs]
        rows = self._tokenize_texts([self.render_prompt(pair) for pair in bounded])
        self.truncated_count += sum(len(row) > self._max_prompt_tokens for row in rows)
        return list(map(self._truncate_prompt, bounded, rows, strict=True))

    def _truncate_prompt(self, pair: Pair, row: Tokens) -> Tokens:
        """Return `row`, the prompt tokens of `pair`, or those of a truncated pair if it exceeds the limit."""
        character_count = len(pair.question) + len(pair.answer)
        while len(row) > self._max_prompt_tokens:
            character_count = int(character_count * min(self._max_prompt_tokens / len(row), 0.97))
            (row,) = self._tokenize_texts([self.render_prompt(truncate_pair(pair, character_count))])
        return row

    def _encode_reply(self, label: str) -> Tokens:
        """Return the reply tokens for `label`.

        The reply is tokenized after a prompt, since some tokenizers encode the start of a text differently.
        """
        reply, prompt_text = format_reply(self._prompt, label), self.render_prompt(Pair("", ""))
        suffix = self._tokenizer.eos_token or ""
        if self._tokenizer.chat_template:
            turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": reply}]
            suffix = self._apply_chat_template(turns).partition(reply)[2].strip() or suffix
        prompt, joined, standalone = self._tokenize_texts([prompt_text, prompt_text + reply + suffix, reply + suffix])
        return joined[len(prompt) :] if get_common_prefix_length([prompt, joined]) == len(prompt) else standalone

    def _apply_chat_template(self, turns: list[dict[str, str]], **options: Any) -> str:
        return str(self._tokenizer.apply_chat_template(turns, tokenize=False, enable_thinking=False, **options))

    def _tokenize_texts(self, texts: list[str]) -> list[Tokens]:
        encodable = [text.encode(errors="replace").decode() for text in texts]
        encoded = self._tokenizer(encodable, add_special_tokens=False, return_attention_mask=False, verbose=False)
        return [np.array(row, dtype=np.int32) for row in encoded["input_ids"]]


def truncate_pair(pair: Pair, max_characters: int) -> Pair:
    """Return `pair` truncated to `max_characters`.

    The question keeps a third of `max_characters`, or more if the answer is short.
    """
    if len(pair.question) + len(pair.answer) <= max_characters:
        return pair
    question = _truncate_middle(pair.question, max(max_characters // 3, max_characters - len(pair.answer)))
    return Pair(question, _truncate_middle(pair.answer, max_characters - len(question)), pair.id)


def _truncate_middle(text: str, max_characters: int) -> str:
    """Return `text` truncated to `max_characters` by replacing its middle with an ellipsis.

    Both ends are kept because asks tend to end a question, and refusals to start or end an answer.
    """
    if len(text) <= max_characters:
        return text
    half = (max_characters - len(_ELLIPSIS)) // 2
    return text[:half] + _ELLIPSIS + text[-half:] if half > 0 else ""
