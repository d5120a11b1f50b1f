"""Matching calls against a user's list of companies."""

from functools import lru_cache
from pathlib import Path

from sidestep import tables
from sidestep.entities.normalization import normalize_company, normalize_identifier, normalize_ticker
from sidestep.errors import SidestepError
from sidestep.io.archives import translate_read_errors
from sidestep.records import CallMetadata
from sidestep.tables.cell_parsing import convert_to_text
from sidestep.tables.column_names import METADATA_ALIASES, format_name_list
from sidestep.tables.readers.delimited import sniff_csv
from sidestep.tables.table_stream import HEADER_SEARCH_ROWS

ID_COLUMNS = ("companyid", "gvkey", "permno", "permco", "cik", "cusip", "isin")
_NORMALIZERS = {"ticker": normalize_ticker, "company": normalize_company}
_KINDS = {kind: (kind,) for kind in ID_COLUMNS} | {kind: METADATA_ALIASES[kind] for kind in _NORMALIZERS}
"""The header aliases of each kind of company identifier, the most reliable kind first."""

_HEADERS = [header for headers in _KINDS.values() for header in headers]


def read_id_columns(metadata: CallMetadata) -> dict[str, str]:
    """Return the text of each of `ID_COLUMNS` that `metadata.extra` has, in that order."""
    columns = _find_id_columns(tuple(metadata.extra))
    return {kind: convert_to_text(metadata.extra[column]) or "" for kind, column in columns}


@lru_cache(maxsize=64)
def _find_id_columns(columns: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(kind, column) for kind in ID_COLUMNS if (column := tables.find_column(columns, kind))]


@lru_cache(maxsize=2**16)
def _build_key(kind: str, text: str | None) -> str:
    """Return `text` normalized as an identifier of `kind`, or an empty string if `text` is blank."""
    return normalize_identifier(_NORMALIZERS[kind](text) if kind in _NORMALIZERS else text)


class CompanyList:
    """A table whose header names the identifier kinds, or a headerless file with an id, ticker or name per line."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows, self._is_headerless = _read_entries(path)
        self._keys = {
            (kind, key) for row in self._rows for kind, cell in row.items() if (key := _build_key(kind, cell))
        }
        if not self._keys:
            raise SidestepError(f"{path}: lists no companies.")
        self._kinds = list(self._rows[0])
        self._was_queried = False
        self._compared_kinds: set[str] = set()
        self._matched_keys: set[tuple[str, str]] = set()
        self._number_kinds: set[str] = set()

    def contains_company(self, call: CallMetadata) -> bool:
        """Return whether the company of `call` is in the list, and record the match for `get_warnings`.

        A table with a header is matched only on the most reliable identifier kind that `call` also has.
        """
        identifiers = read_id_columns(call) | {"ticker": call.ticker, "company": call.company}
        keys = [(kind, key) for kind in self._kinds if (key := _build_key(kind, identifiers.get(kind)))]
        keys = keys if self._is_headerless else keys[:1]
        matches = self._keys.intersection(keys)
        if self._is_headerless:
            self._check_number_kinds({kind for kind, key in matches if key.isdigit()})
        self._was_queried = True
        self._compared_kinds.update(kind for kind, _ in keys)
        self._matched_keys |= matches
        return bool(matches)

    def _check_number_kinds(self, matched: set[str]) -> None:
        """Intersect `_number_kinds` with `matched`, the identifier kinds of a call's numeric matches, if non-empty.

        Raise `SidestepError` if the two are disjoint, since one company's gvkey can be another's companyid.
        """
        if matched and self._number_kinds and not self._number_kinds & matched:
            kinds = " or ".join(sorted(self._number_kinds | matched))
            raise SidestepError(f"{self.path}: its numbers could be {kinds}. Add a header line that names the column.")
        self._number_kinds = self._number_kinds & matched or self._number_kinds or matched

    def get_warnings(self) -> list[str]:
        """Return a list with one warning about the listed companies that matched no call, or an empty list."""
        if self._was_queried and not self._compared_kinds and not self._is_headerless:
            return [f"{self.path}: names companies by {' and '.join(self._kinds)}, which no call in the input has."]
        preferred_kinds = sorted(self._kinds, key=lambda kind: kind not in self._compared_kinds)
        missing = {
            name: None
            for row in self._rows
            if self._matched_keys.isdisjoint((kind, _build_key(kind, cell)) for kind, cell in row.items())
            if (name := next(filter(None, ((row[kind] or "").strip() for kind in preferred_kinds)), None))
        }
        names = format_name_list(list(missing), 5)
        return [f"{self.path}: no call was found for {len(missing):,} of its companies: {names}."] if missing else []


def _read_entries(path: Path) -> tuple[list[dict[str, str | None]], bool]:
    """Return each company's cells by identifier kind from the file at `path`, and whether the file is headerless.

    Each line of a headerless file is returned under every kind.
    """
    if path.suffix.lower() in ("", ".txt", ".csv"):
        with translate_read_errors(str(path)):
            lines = [line for line in tables.decode_text(path.read_bytes()).splitlines() if line.strip()]
        if not tables.find_column(sniff_csv(lines[:HEADER_SEARCH_ROWS], _HEADERS).header, *_HEADERS):
            return [dict.fromkeys(_KINDS, line) for line in lines], True
    table = tables.read_table(path)
    columns_by_kind = {
        kind: column for kind, aliases in _KINDS.items() if (column := tables.find_column(table.column_names, *aliases))
    }
    if not columns_by_kind:
        raise SidestepError(f"{path}: needs a column named one of {', '.join(_KINDS)}.")
    columns = (map(convert_to_text, table[column].to_pylist()) for column in columns_by_kind.values())
    return [dict(zip(columns_by_kind, row, strict=True)) for row in zip(*columns, strict=True)], False
