"""Resolution of transcripts to companies: by `companyid`, else by ticker, else by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sidestep.entities import normalization
from sidestep.entities.company_list import read_id_columns
from sidestep.entities.normalization import normalize_identifier
from sidestep.entities.shared_tickers import ExecutiveLister, qualify_tickers
from sidestep.entities.text_overlap import ShingleReader
from sidestep.records import CallMetadata
from sidestep.tables import cell_parsing, find_column

_MIN_SHARED_EXECUTIVES = 2


def resolve_company_keys(
    transcripts: Sequence[CallMetadata], executives: ExecutiveLister = list, read_shingles: ShingleReader = lambda _: {}
) -> list[str | None]:
    """Return the company key of each of `transcripts`, or None where it has no id, ticker or name.

    Vendors supply different fields, so a ticker or name alone gets the key of the single company that it occurs with
    elsewhere. If it occurs with several (tickers are reused), it is merged with none. `executives` and `read_shingles`
    supply the respondents and text that disambiguate companies.
    """
    keys = [get_capital_iq_id(metadata) for metadata in transcripts]
    tickers = [normalization.normalize_ticker(metadata.ticker) for metadata in transcripts]
    names = [normalization.normalize_company(metadata.company) for metadata in transcripts]
    for aliases in (qualify_tickers(transcripts, tickers, executives, read_shingles), names):
        keys_by_alias = _find_unique_keys(zip(aliases, keys, strict=True))
        keys = [key or keys_by_alias.get(alias, alias) for key, alias in zip(keys, aliases, strict=True)]
    bare_names = {key for key, name in zip(keys, names, strict=True) if key and key == name}
    if bare_names and any(tickers):
        keys_by_alias = _find_unique_keys(_match_by_executives(bare_names, keys, tickers, executives))
        keys = [keys_by_alias.get(key, key) for key in keys]
    return keys


def _match_by_executives(
    bare_names: set[str], keys: Sequence[str | None], tickers: Sequence[str | None], executives: ExecutiveLister
) -> Iterable[tuple[str, str | None]]:
    """Yield (name, key) for each of `bare_names` and each entry of `keys` whose ticker in `tickers` abbreviates it.

    The two must share at least `_MIN_SHARED_EXECUTIVES` people in `executives`. An issuer's transcripts may have only
    its name in one year, and only its ticker in the next.
    """
    executives_by_name: dict[str, set[str]] = defaultdict(set)
    employers: dict[str, set[tuple[str, str | None]]] = defaultdict(set)
    for index, executive in executives():
        if person := normalization.normalize_person(executive):
            if symbol := tickers[index]:
                employers[person].add((symbol, keys[index]))
            elif (key := keys[index]) in bare_names:
                executives_by_name[key].add(person)
    for name, people in executives_by_name.items():
        shared_counts = Counter(employer for person in people for employer in employers[person])
        for (symbol, key), shared_count in shared_counts.items():
            if shared_count >= _MIN_SHARED_EXECUTIVES and normalization.is_abbreviation(symbol, name):
                yield name, key


def get_capital_iq_id(metadata: CallMetadata) -> str | None:
    """Return the `companyid` in `metadata.extra`, with `747260.0` normalized to `747260`, or None if it is missing."""
    text = cell_parsing.convert_to_text(metadata.extra.get(find_column(metadata.extra, "companyid") or "")) or ""
    return None if cell_parsing.is_missing(text) else re.sub(r"\.0*$", "", text.strip())


def get_company_ids(metadata: CallMetadata) -> list[str]:
    """Return the company ids in `metadata.extra`, such as `gvkey:1690`, the most reliable first."""
    ids = read_id_columns(metadata).items()
    return [f"{kind}:{normalize_identifier(text)}" for kind, text in ids if not cell_parsing.is_missing(text)]


def _find_unique_keys(occurrences: Iterable[tuple[str | None, str | None]]) -> dict[str | None, str]:
    keys_by_alias = defaultdict(set)
    for alias, key in occurrences:
        if alias and key:
            keys_by_alias[alias].add(key)
    return {alias: keys.pop() for alias, keys in keys_by_alias.items() if len(keys) == 1}
