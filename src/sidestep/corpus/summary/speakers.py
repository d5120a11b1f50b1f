"""Identification of the analysts and the executives in score rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sidestep.corpus.summary.aggregates import Grouping
from sidestep.corpus.summary.columns import MISSING_CODE, Codes
from sidestep.corpus.summary.scores import ScoreTable
from sidestep.entities.normalization import normalize_company, normalize_spelling
from sidestep.entities.people import Spelling, resolve_people


@dataclass(frozen=True, slots=True)
class Attribution:
    """The executives' `names`, and the `rows` and `asks` that count for each."""

    names: list[str]
    rows: Grouping
    asks: Grouping


@dataclass(slots=True)
class _Mention:
    """`count` occurrences of `name` on one call. `index` is its index among the distinct mentions."""

    call: int
    name: str
    company: int
    firm: str | None
    count: int
    index: int


def identify_analysts(scores: ScoreTable, companies: Codes) -> tuple[Codes, list[str]]:
    """Return the analyst index of each row of `scores`, and the names. `companies` has each call's company index."""
    rows = scores.rows
    return _identify_people(scores.names, rows["analyst"], rows["call"], companies, rows["analyst_firm"])


def encode_analyst_spellings(scores: ScoreTable) -> Codes:
    """Return a code for the normalized analyst name in each row of `scores`. It identifies a person within one call."""
    indices: dict[str | None, int] = {None: MISSING_CODE}
    codes = [indices.setdefault(normalize_spelling(name), len(indices) - 1) for name in scores.names]
    return np.asarray(np.array([*codes, MISSING_CODE], np.int32)[scores.rows["analyst"]])


def attribute_to_executives(scores: ScoreTable, companies: Codes) -> Attribution:
    """Return the executives in `scores` with their rows and asks.

    `companies` has each call's company index. An ask is attributed to the speaker of its evidence. An ask without a
    known speaker, and a row without asks, are attributed to every respondent of the row. The same name at two companies
    is two executives.
    """
    rows, asks, row_count = scores.rows, scores.asks, len(scores.rows["call"])
    names, speaker_rows, speaker_codes = _split_respondents(scores)
    mention_rows = np.concatenate((speaker_rows, asks["row"]))
    codes = np.concatenate((speaker_codes, asks["respondent"]))
    people, person_names = _identify_people(names, codes, rows["call"][mention_rows], companies)
    size = len(person_names)
    speakers, ask_speakers = people[: len(speaker_rows)], people[len(speaker_rows) :]
    respondents = Grouping.from_pairs(speaker_rows, speakers, size)

    unattributed = np.flatnonzero(asks["respondent"] == MISSING_CODE)
    shared = respondents.take_rows(asks["row"][unattributed])
    ask_grouping = Grouping.from_pairs(
        np.concatenate((np.arange(len(ask_speakers)), unattributed[shared.members])),
        np.concatenate((ask_speakers, shared.groups)),
        size,
    )
    without_asks = respondents.filter_rows(np.bincount(asks["row"], minlength=row_count) == 0)
    row_grouping = Grouping.from_pairs(
        np.concatenate((without_asks.members, asks["row"][ask_grouping.members])),
        np.concatenate((without_asks.groups, ask_grouping.groups)),
        size,
    )
    is_used = row_grouping.count_rows() > 0
    indices = is_used.cumsum() - 1
    return Attribution(
        [name for name, used in zip(person_names, is_used.tolist(), strict=True) if used],
        *(grouping.renumber_groups(indices, int(is_used.sum())) for grouping in (row_grouping, ask_grouping)),
    )


def find_most_frequent_firms(scores: ScoreTable, grouping: Grouping) -> Sequence[str | None]:
    """Return the most frequent `analyst_firm` of `scores` in each group of `grouping`, or None if a group has none."""
    firms = scores.rows["analyst_firm"]
    known = grouping.filter_rows(firms != MISSING_CODE)
    counts: list[Counter[str]] = [Counter() for _ in range(grouping.size)]
    for group, code in zip(known.groups.tolist(), firms[known.members].tolist(), strict=True):
        counts[group][scores.names[code]] += 1
    return [_select_most_frequent(group_counts) if group_counts else None for group_counts in counts]


def _split_respondents(scores: ScoreTable) -> tuple[list[str], Codes, Codes]:
    """Split the `respondents` cells of `scores` at semicolons, and return (names, row indices, name codes).

    The names are `scores.names` plus the individual names. Both arrays have one element per respondent of each row.
    """
    codes = {name: code for code, name in enumerate(scores.names)}
    cells = scores.rows["respondents"]
    pairs = [
        (cell, codes.setdefault(name.strip(), len(codes)))
        for cell in np.unique(cells[cells != MISSING_CODE]).tolist()
        for name in scores.names[cell].split(";")
    ]
    cell_codes, name_codes = np.array(pairs, np.int64).reshape(-1, 2).T
    by_row = Grouping.from_pairs(cell_codes, name_codes, len(codes)).take_rows(cells)
    return list(codes), by_row.members, by_row.groups


def _identify_people(
    names: Sequence[str], codes: Codes, calls: Codes, companies: Codes, firms: Codes | None = None
) -> tuple[Codes, list[str]]:
    """Return a person index for each of `codes`, which index `names`, and the people's names in sorted order.

    `calls` has a call index per code, and `companies` a company index per call. With `firms`, the people are analysts,
    who are matched across companies. Otherwise they are matched within one company.
    """
    firm_codes = np.full(len(codes), MISSING_CODE) if firms is None else firms
    keys = (codes.astype(np.int64) * len(companies) + calls) * (len(names) + 1) + firm_codes
    _, first_indices, inverse, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    columns = [column[first_indices].tolist() for column in (codes, calls, companies[calls], firm_codes)]

    scopes: dict[int | None, dict[str, list[_Mention]]] = defaultdict(lambda: defaultdict(list))
    for index, (code, call, company, firm, count) in enumerate(zip(*columns, counts.tolist(), strict=True)):
        if code != MISSING_CODE and (key := normalize_spelling(names[code])):
            mention = _Mention(call, names[code], company, None if firm == MISSING_CODE else names[firm], count, index)
            scopes[company if firms is None else None][key].append(mention)

    people = [person for scope in scopes.values() for person in _merge_spellings(list(scope.values()))]
    people.sort(key=lambda person: (person[0], min(mention.call for mention in person[1])))
    person_indices = np.full(len(first_indices), MISSING_CODE, np.int32)
    for index, (_, mentions) in enumerate(people):
        person_indices[[mention.index for mention in mentions]] = index
    return person_indices[inverse], [name for name, _ in people]


def _merge_spellings(mentions_by_spelling: list[list[_Mention]]) -> Iterator[tuple[str, list[_Mention]]]:
    """Resolve `mentions_by_spelling` to people, and yield each person's most frequent spelling and all mentions."""
    spellings = [
        Spelling(
            max(mention.name for mention in mentions),
            {mention.call for mention in mentions},
            {mention.company for mention in mentions},
            {_get_firm_key(mention.firm) for mention in mentions if mention.firm},
        )
        for mentions in mentions_by_spelling
    ]
    for indices in resolve_people(spellings):
        mentions = [mention for index in indices for mention in mentions_by_spelling[index]]
        counts: Counter[str] = Counter()
        for mention in mentions:
            counts[mention.name] += mention.count
        yield _select_most_frequent(counts), mentions


def _get_firm_key(firm: str) -> str:
    """Return the first 3 non-space characters of the normalized `firm`: `jpm` for "JP Morgan" and "JPMorgan Chase"."""
    return (normalize_company(firm) or "").replace(" ", "")[:3]


def _select_most_frequent(counts: Counter[str]) -> str:
    """Return the most frequent name in `counts`. Break ties by mixed case, then shortest length, then sort order."""
    return min(counts, key=lambda name: (-counts[name], name.isupper(), len(name), name))
