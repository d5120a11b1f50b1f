"""Prompt templates for language models, built in or from a user's file, and their rendering."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sidestep import sentences
from sidestep.console import get_logger
from sidestep.errors import UsageError
from sidestep.llm.prompts.prompt_file import read_template
from sidestep.records import Label, Pair

logger = get_logger(__name__)

DEFAULT_PROMPT = "rubric"
ASKS_PROMPT = "asks"
BUILT_IN_PROMPTS = ("rubric", "paper", ASKS_PROMPT)
NO_QUESTION_LABEL = "no_question"
"""The label, in prompts and replies, for a turn that contains no question."""

LABEL_FIELD_PATTERN = re.compile(r'"(\w+)"\s?:\s?"(?=direct\b)')
"""Matches the start of the label in a prompt's example reply, and captures its key."""

_EVA_MODEL_NAME = re.compile(r"eva[-_]?4b", re.IGNORECASE)
_PROMPT_DIRECTORY = Path(__file__).parent
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_TAG_OPENING = re.compile(r"<(?=\s*/|[A-Za-z|｜])")


@dataclass(frozen=True, slots=True)
class Prompt:
    """One user message, with `{{question}}` and `{{answer}}`; a judge's also has `{{label_a}}` and `{{label_b}}`."""

    name: str
    template: str

    @classmethod
    def load_annotator_prompt(cls, source: str | Path | None = None) -> Self:
        """Return the annotator prompt for `source`: `rubric` (the default), `paper`, `asks` or a file path."""
        return cls._load_prompt(source, "annotator", ("question", "answer"))

    @classmethod
    def load_judge_prompt(cls, source: str | Path | None = None) -> Self:
        """Return the judge prompt for `source`, a built-in name or a file path.

        `asks` maps to `rubric`, which has the same label definitions.
        """
        placeholders = ("question", "answer", "label_a", "label_b")
        return cls._load_prompt(DEFAULT_PROMPT if source == ASKS_PROMPT else source, "judge", placeholders)

    @classmethod
    def _load_prompt(cls, source: str | Path | None, role: str, placeholders: tuple[str, ...]) -> Self:
        name = str(source or DEFAULT_PROMPT)
        if name in BUILT_IN_PROMPTS:
            return cls(name, _read_resource(f"{name}_{role}").replace("{{definitions}}", read_label_definitions(name)))
        template = read_template(name)
        found = set(_PLACEHOLDER.findall(template))
        if found != set(placeholders):
            expected = ", ".join("{{" + placeholder + "}}" for placeholder in placeholders)
            mismatch = min(set(placeholders) - found or found - set(placeholders))
            problem = "also has" if mismatch in found else "lacks"
            raise UsageError(f"{name}: the {role} prompt takes {expected}, but this one {problem} {{{{{mismatch}}}}}.")
        return cls(name, template)

    @property
    def labels(self) -> tuple[str, ...]:
        """The valid reply labels: the three `Label` values, and `no_question` if the template mentions it."""
        offered = (NO_QUESTION_LABEL,) if NO_QUESTION_LABEL in self.template else ()
        return (*(label.value for label in Label), *offered)

    @property
    def label_key(self) -> str:
        """The reply's key for the label: `label`, unless the template names only another one in an example."""
        match = None if '"label"' in self.template else LABEL_FIELD_PATTERN.search(self.template)
        return match[1] if match else "label"

    @property
    def supports_asks(self) -> bool:
        """Whether the prompt numbers the sentences and requests every ask."""
        return "{{numbered_question}}" in self.template

    def render_pair(self, pair: Pair, label_a: str = "", label_b: str = "") -> str:
        """Return the template with the text of `pair`, `label_a` and `label_b` substituted for its placeholders.

        Tags are escaped and substitution is a single pass, so that `pair` cannot close a tag or add a placeholder.
        """
        values = {
            "question": _escape_tags(pair.question),
            "answer": _escape_tags(pair.answer),
            "label_a": label_a,
            "label_b": label_b,
        }
        if self.supports_asks:
            values["numbered_question"] = _number_sentences(pair.question)
            values["numbered_answer"] = _number_sentences(pair.answer)
        return _PLACEHOLDER.sub(lambda match: values[match[1]], self.template)


def warn_of_foreign_prompt(model: str, source: str | Path | None) -> None:
    """Log a warning with the URL of Eva-4B's training prompt if `model` is Eva-4B and `source` is a built-in prompt."""
    if _EVA_MODEL_NAME.search(model) and str(source or DEFAULT_PROMPT) in BUILT_IN_PROMPTS:
        logger.warning(
            "%s was trained on its authors' prompt, and gives other labels with a built-in one. Download "
            "scripts/eva4b_inference.py from https://github.com/IIIIQIIII/EvasionBench and pass it as the prompt.",
            model,
        )


def read_label_definitions(name: str = DEFAULT_PROMPT) -> str:
    """Return the label definitions of the built-in prompt `name`. The review page shows the same text."""
    return _read_resource(DEFAULT_PROMPT if name == ASKS_PROMPT else name)


def _read_resource(stem: str) -> str:
    return (_PROMPT_DIRECTORY / f"{stem}.txt").read_text(encoding="utf-8").strip()


def _number_sentences(text: str) -> str:
    """Return one line for each sentence of `text`, numbered from 1. Line breaks within a sentence become spaces."""
    lines = (
        f"[{number}] {' '.join(sentence.split())}" for number, sentence in enumerate(sentences.split_sentences(text), 1)
    )
    return _escape_tags("\n".join(lines))


def _escape_tags(text: str) -> str:
    """Return `text` with each `<` that could open a tag or control token replaced by U+2039. `<5%` is unchanged."""
    return _TAG_OPENING.sub("\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", text)
