"""The input and filter options of `extract` and `score`."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sidestep.cli import options
from sidestep.errors import UsageError
from sidestep.filters.paper_filter import PaperFilter
from sidestep.records import Role
from sidestep.tables.dates import DateOrder

if TYPE_CHECKING:
    from sidestep.filters.pair_filter import PairFilter
    from sidestep.inputs import InputReader

INPUT_HELP = "Transcripts, tables of pairs or Capital IQ exports: files, directories, globs, archives, or - for stdin."

_input_option = partial(typer.Option, rich_help_panel="Reading")
_filter_option = partial(typer.Option, rich_help_panel="Filtering")
_PAPER_DEFAULTS = PaperFilter()


class AnswerMode(StrEnum):
    """The values of `--answers`: which management replies form the answer."""

    ALL = "all"
    FIRST = "first"


class FilterPreset(StrEnum):
    """The values of `--filter`."""

    PAPER = "paper"


@dataclass(frozen=True)
class InputOptions:
    """The options that control how inputs are parsed into pairs."""

    question_column: options.QuestionColumn = None
    answer_column: options.AnswerColumn = None
    date_order: Annotated[
        DateOrder | None,
        _input_option(
            case_sensitive=False, help="How to read 01/02/2024 where a table's other dates do not settle it."
        ),
    ] = None
    role: Annotated[
        list[str] | None,
        _input_option(metavar="NAME=ROLE", help=f"Correct a speaker's role: {', '.join(Role)}. May be repeated."),
    ] = None
    calls: Annotated[
        Path | None,
        _input_option(
            metavar="FILE", help="A table that gives each `file` its company, ticker, date, year or quarter."
        ),
    ] = None
    answers: Annotated[
        AnswerMode,
        _input_option(case_sensitive=False, help="Take all of management's replies, or, as the paper, the first."),
    ] = AnswerMode.ALL
    all_events: Annotated[
        bool, _input_option("--all-events", help="From a Capital IQ export, take other events than earnings calls too.")
    ] = False

    def create_reader(self, inputs: list[str], **reader_options: Any) -> InputReader:
        """Return a lazy reader of `inputs`. `reader_options` are passed to `InputReader`."""
        from sidestep.inputs import InputReader

        return InputReader(
            inputs,
            question_column=self.question_column,
            answer_column=self.answer_column,
            date_order=self.date_order,
            roles=dict(map(_parse_role, self.role)) if self.role else None,
            calls=self.calls,
            answers=self.answers.value,
            all_events=self.all_events,
            **reader_options,
        )


def _parse_role(text: str) -> tuple[str, Role]:
    name, _, role = (part.strip() for part in text.rpartition("="))
    if not name or role.lower() not in list(Role):
        raise UsageError(f"--role must be NAME=ROLE with a ROLE of {', '.join(Role)}, got {text!r}.")
    return name, Role(role.lower())


@dataclass(frozen=True)
class FilterOptions:
    """The options that filter pairs. By default every pair is kept."""

    since: Annotated[str | None, _filter_option(metavar="DATE", help="Calls from this day, month or year on.")] = None
    until: Annotated[str | None, _filter_option(metavar="DATE", help="Calls up to this day, month or year.")] = None
    companies: Annotated[
        Path | None,
        _filter_option(metavar="FILE", help="Calls of the companies in this list of tickers, ids or names."),
    ] = None
    filter: Annotated[
        FilterPreset | None,
        _filter_option(case_sensitive=False, help="Apply the paper's filters, and print the funnel."),
    ] = None
    min_answer: Annotated[
        int, _filter_option(metavar="N", min=0, help="With --filter: the fewest characters in an answer.")
    ] = _PAPER_DEFAULTS.min_answer
    min_pair: Annotated[
        int, _filter_option(metavar="N", min=0, help="With --filter: the fewest characters in a pair.")
    ] = _PAPER_DEFAULTS.min_pair
    dedupe: Annotated[bool, _filter_option("--dedupe", help="Drop a pair that duplicates an earlier one's text.")] = (
        False
    )
    sample: Annotated[
        float | None, _filter_option(metavar="N", help="Keep this many pairs at random, or this fraction if under 1.")
    ] = None
    seed: Annotated[int, _filter_option(metavar="N", help="The seed of --sample.")] = 42
    shard: Annotated[str | None, _filter_option(metavar="I/N", help="Process shard I of N. A call is never split.")] = (
        None
    )
    dropped: Annotated[
        Path | None, _filter_option(metavar="FILE", help="Save the dropped pairs, each with its reason.")
    ] = None

    def build_filter(self) -> PairFilter:
        """Return the `PairFilter` for these options."""
        from sidestep.entities.company_list import CompanyList
        from sidestep.filters.pair_filter import PairFilter, parse_date_bound
        from sidestep.filters.sampling import Shard

        paper = PaperFilter(min_answer=self.min_answer, min_pair=self.min_pair)
        if paper != _PAPER_DEFAULTS and not self.filter:
            raise UsageError("--min-answer and --min-pair require --filter paper.")
        return PairFilter(
            since=parse_date_bound(self.since, last=False) if self.since else None,
            until=parse_date_bound(self.until, last=True) if self.until else None,
            companies=CompanyList(self.companies) if self.companies else None,
            paper=paper if self.filter else None,
            dedupe=self.dedupe,
            sample=self.sample,
            seed=self.seed,
            shard=Shard.from_string(self.shard) if self.shard else None,
            dropped_path=self.dropped,
        )
