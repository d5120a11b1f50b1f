"""Separation of the companies that use one ticker, on different exchanges or at different times."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sidestep.entities.normalization import normalize_company, normalize_person
from sidestep.entities.text_overlap import ShingleReader, Shingles, is_copy
from sidestep.records import CallMetadata

type ExecutiveLister = Callable[[], Iterable[tuple[int, str]]]
"""Returns (transcript index, executive name) for each respondent."""


@dataclass(slots=True)
class _Issuer:
    """The transcripts of one ticker under one or more `names`. `times` has their indices by period and by date."""

    names: list[str]
    indices: list[int] = field(default_factory=list)
    times: dict[tuple[int, int] | str, list[int]] = field(default_factory=dict)
    surnames: set[str] = field(default_factory=set)


def qualify_tickers(
    transcripts: Sequence[CallMetadata],
    tickers: Sequence[str | None],
    executives: ExecutiveLister,
    read_shingles: ShingleReader,
) -> list[str | None]:
    """Return `tickers`, with the company name appended, as in `ACM (acme pumps)`, where several companies share one.

    Two names in `transcripts` are distinct companies if they have different calls in one quarter or on one date
    (compared with `read_shingles`), or disjoint surnames in `executives`. Otherwise, or if one name is a prefix of the
    other or they share a surname, they are one renamed company.
    """
    by_ticker = {ticker: issuers for ticker, issuers in _group_by_name(transcripts, tickers) if len(issuers) > 1}
    qualified = list(tickers)
    if not by_ticker:
        return qualified
    by_index = {index: issuer for issuers in by_ticker.values() for issuer in issuers for index in issuer.indices}
    for index, executive in executives():
        if index in by_index and (person := normalize_person(executive)):
            by_index[index].surnames.add(person.removesuffix(" jr").rpartition(" ")[2])
    shingles = read_shingles({index for issuers in by_ticker.values() for index in _iter_concurrent(issuers)})
    for ticker, issuers in by_ticker.items():
        companies = _merge_issuers(issuers, shingles)
        for company in companies if len(companies) > 1 else ():
            for index in company.indices:
                qualified[index] = f"{ticker} ({company.names[0]})"
    return qualified


def _group_by_name(
    transcripts: Sequence[CallMetadata], tickers: Sequence[str | None]
) -> Iterator[tuple[str, list[_Issuer]]]:
    """Yield each ticker in `tickers` with an `_Issuer` per company name in its `transcripts`, sorted by name."""
    issuers: dict[str, dict[str, _Issuer]] = defaultdict(dict)
    for index, (metadata, ticker) in enumerate(zip(transcripts, tickers, strict=True)):
        if ticker and (name := normalize_company(metadata.company)):
            issuer = issuers[ticker].setdefault(name, _Issuer([name]))
            issuer.indices.append(index)
            period = (metadata.year, metadata.quarter) if metadata.year and metadata.quarter else None
            for time in (period, metadata.date):
                if time:
                    issuer.times.setdefault(time, []).append(index)
    return ((ticker, [by_name[name] for name in sorted(by_name)]) for ticker, by_name in issuers.items())


def _iter_concurrent(issuers: Sequence[_Issuer]) -> Iterator[int]:
    """Yield the indices of the transcripts whose fiscal period or date occurs in at least two of `issuers`."""
    by_time = defaultdict(list)
    for issuer in issuers:
        for time, indices in issuer.times.items():
            by_time[time].append(indices)
    return (index for groups in by_time.values() if len(groups) > 1 for indices in groups for index in indices)


def _merge_issuers(issuers: Sequence[_Issuer], shingles: Mapping[int, Shingles]) -> list[_Issuer]:
    companies: list[_Issuer] = []
    for issuer in issuers:
        company = next((company for company in companies if _is_same_company(company, issuer, shingles)), None)
        if company is None:
            companies.append(issuer)
            continue
        company.names += issuer.names
        company.indices += issuer.indices
        company.surnames |= issuer.surnames
        for time, indices in issuer.times.items():
            company.times.setdefault(time, []).extend(indices)
    return companies


def _is_same_company(company: _Issuer, issuer: _Issuer, shingles: Mapping[int, Shingles]) -> bool:
    name = issuer.names[0]
    if any(_is_name_variant(name, other) for other in company.names) or company.surnames & issuer.surnames:
        return True
    times = company.times.keys() & issuer.times.keys()
    if not times:
        return not (company.surnames and issuer.surnames)
    return any(
        is_copy(*sorted((shingles[first], shingles[second]), key=len))
        for time in times
        for first in company.times[time]
        for second in issuer.times[time]
        if first in shingles and second in shingles
    )


def _is_name_variant(first: str, second: str) -> bool:
    """Return whether one of the normalized names `first` and `second` is a prefix of the other, ignoring spaces."""
    shorter, longer = sorted((name.replace(" ", "") for name in (first, second)), key=len)
    return longer.startswith(shorter)
