"""Constructed pairs and answer-only rows, generated from the unlabelled pairs and the invented rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from random import Random

from sidestep.scoring.encoder.vocabulary import Exchange
from sidestep.sentences import split_sentences
from sidestep.training.encoder.edits import DISCLAIMERS, LEAD_INS, REFUSAL_PATTERN, add_prefix, edit_pair, sample_ask
from sidestep.training.encoder.examples import Example
from sidestep.training.encoder.parallel import map_chunks
from sidestep.training.encoder.recipe import Augmentation

_OPENINGS = ("", "", "I have two. ", "A couple of questions. ", "Thanks for taking my questions. ")
_RECOMBINATION_WEIGHTS = {"swap": 20, "merge": 40, "filler": 18, "disclaimer": 12, "brush_off": 10}


@dataclass(frozen=True, slots=True)
class _InventedRows:
    questions: Sequence[Example]
    """The invented rows that hold a question."""
    short_replies: Sequence[str]


def construct_pairs(
    unlabelled: Sequence[Example], labelled: Sequence[Example], settings: Augmentation, seed: int
) -> list[Example]:
    """Return edits of `unlabelled` pairs and recombinations of the invented rows of `labelled`.

    `settings` configures the augmentation, and `seed` makes it deterministic.
    """
    invented = [example for example in labelled if example.is_invented]
    short_replies = {row.answer for row in invented if len(row.answer) < (110 if row.group == 3 else 45)}
    rows = _InventedRows([row for row in invented if row.group], sorted(short_replies) or ["No comment."])
    chunks = map_chunks(partial(_construct_chunk, rows, settings, seed), unlabelled)
    return [Example(question, answer) for question, answer in chain.from_iterable(chunks)]


def sample_answer_only(unlabelled: Sequence[Example], settings: Augmentation, seed: int) -> list[int]:
    """Return the indices of the `unlabelled` pairs that are also trained on without their question.

    They are sampled with `seed`, at the rates in `settings`.
    """
    random = Random(seed)
    has_refusal = chain.from_iterable(map_chunks(_match_refusals, [example.answer for example in unlabelled]))
    rates = (settings.refusal_answer_only if matches else settings.answer_only for matches in has_refusal)
    return [index for index, rate in enumerate(rates) if "?" in unlabelled[index].question and random.random() < rate]


def _match_refusals(answers: Sequence[str]) -> list[bool]:
    return [REFUSAL_PATTERN.search(answer) is not None for answer in answers]


def _construct_chunk(
    invented: _InventedRows, settings: Augmentation, seed: int, examples: Sequence[Example]
) -> list[tuple[str, str]]:
    random = Random(ascii((seed, examples[0].question, examples[-1].answer)))
    exchanges_by_call: dict[str | None, list[Exchange]] = defaultdict(list)
    refusals: list[str] = []
    for example in examples:
        answer = split_sentences(example.answer)
        refusals += [sentence for sentence in answer if len(sentence) < 120 and REFUSAL_PATTERN.search(sentence)]
        if "?" in example.question:
            exchanges_by_call[example.call].append((split_sentences(example.question), answer))
    if not (calls := list(exchanges_by_call.values())):
        return []

    def sample_calls(rate: float) -> Iterator[list[Exchange]]:
        return (random.choice(calls) for _ in range(round(rate * len(examples))))

    edited = (edit_pair(call, refusals or ["No comment."], random) for call in sample_calls(settings.edits))
    pairs = [pair for pair in edited if pair]
    if invented.questions:
        pairs += [_create_brush_off(invented, call, random) for call in sample_calls(settings.brush_offs)]
        pairs += [_recombine_invented(invented, call, random) for call in sample_calls(settings.recombinations)]
    return pairs


def _create_brush_off(invented: _InventedRows, call: Sequence[Exchange], random: Random) -> tuple[str, str]:
    question, _ = random.choice(call)
    text = " ".join(question) if random.random() < 0.4 else sample_ask(question, random)
    return text, random.choice(invented.short_replies)


def _recombine_invented(invented: _InventedRows, call: Sequence[Exchange], random: Random) -> tuple[str, str]:
    rows = random.sample(invented.questions, min(40, len(invented.questions)))
    direct_rows = [row for row in rows if row.group == 1] or rows
    first, other = direct_rows[0], rows[-1]
    match random.choices(list(_RECOMBINATION_WEIGHTS), list(_RECOMBINATION_WEIGHTS.values()))[0]:
        case "swap":
            return first.question, direct_rows[-1].answer
        case "merge":
            other = direct_rows[-1] if random.random() < 0.6 else other
            second_question = add_prefix(random.choice(LEAD_INS), other.question)
            replies = random.choice([[first], [first], [other], [first, other], [first, other], [other, first]])
            question = f"{random.choice(_OPENINGS)}{first.question} {second_question}"
            return question, " ".join(row.answer for row in replies)
        case "filler":
            row = random.choice([first, other])
            filler = [sentence for _, answer in random.sample(call, min(50, len(call))) for sentence in answer[1:]]
            filler = filler[: random.choice([3, 6, 12, 25, 50])]
            filler.insert(random.choice([len(filler), len(filler), random.randint(0, len(filler))]), row.answer)
            return row.question, " ".join(filler)
        case "disclaimer":
            return first.question, add_prefix(random.choice(DISCLAIMERS), first.answer)
        case _:
            return first.question, random.choice(invented.short_replies)
