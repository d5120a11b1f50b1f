"""Extraction of metadata fields, such as ticker and date, from a table's columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import chain
from typing import Any

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.tables import dates
from sidestep.tables.batch_spool import BatchSpool
from sidestep.tables.cell_parsing import convert_to_texts, is_missing, parse_integer, parse_quarter, parse_year
from sidestep.tables.column_names import METADATA_ALIASES, find_column, normalize_name
from sidestep.tables.dates import DateOrder
from sidestep.tables.table_stream import BATCH_ROWS, ColumnBatch, Row, group_column_batches, is_null_column

logger = get_logger(__name__)

_MIN_LOOKAHEAD_ROWS = 20_000
"""The number of rows checked for conflicting date orders before the first is yielded."""
_INTEGER_PARSERS: dict[str, Callable[[str], int | None]] = {
    "year": parse_year,
    "quarter": parse_quarter,
    "position": parse_integer,
}


class MetadataReader:
    """Splits the rows of one table into metadata fields and extra columns, without losing a value.

    A column with a field's own name is consumed. A column with an alias (`symbol`) also stays in the extra columns, as
    does a cell that cannot be parsed or has more detail than its field.
    """

    def __init__(
        self,
        name: str,
        order: DateOrder | None = None,
        fields: Iterable[str] = METADATA_ALIASES,
        *,
        strict: bool = False,
    ) -> None:
        """Create a reader for the table `name`. If `strict`, an invalid cell raises an error instead of a warning."""
        self._name, self._order, self._fields, self._strict = name, order, tuple(fields), strict
        self._warned_fields: set[str] = set()

    def parse_rows(self, rows: Iterable[Row]) -> Iterator[tuple[dict[str, Any], Row]]:
        """Yield the non-null metadata fields and the extra columns of each of `rows`."""
        for metadata, extras in map(self.split_batch, self.infer_date_order(group_column_batches(rows))):
            for row, extra in zip(metadata.to_rows(), extras, strict=True):
                yield {field: value for field, value in row.items() if value is not None}, extra

    def resolve_dates(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield `rows` with year-last dates (01/02/2024) in ISO format, for consumers that parse row by row."""
        remaining = iter(rows)
        for row in remaining:
            column = _find_field_columns(tuple(row), self._fields).get("date")
            if not (column and isinstance(row[column], str) and dates.is_year_last(row[column])):
                yield row
                continue
            for batch in self.infer_date_order(group_column_batches(chain([row], remaining))):
                if column in batch.columns:
                    batch.columns[column] = [
                        dates.replace_year_last_date(cell, self._order) if isinstance(cell, str) else cell
                        for cell in batch.columns[column]
                    ]
                yield from batch.to_rows()

    def infer_date_order(self, batches: Iterable[ColumnBatch]) -> Iterator[ColumnBatch]:
        """Yield `batches`, reading ahead until an unambiguous date (25/01/2024) determines their date order.

        If the rows that are read ahead show both orders, ambiguous dates stay null. A later conflict raises an error.
        """
        remaining = iter(batches)
        for batch in remaining:
            if self._order is None and self._find_year_last_dates(batch):
                yield from self._read_ahead(chain([batch], remaining))
            else:
                yield batch

    def _read_ahead(self, batches: Iterator[ColumnBatch]) -> Iterator[ColumnBatch]:
        examples: dict[DateOrder, str] = {}
        with closing(BatchSpool(BATCH_ROWS)) as spool:
            for batch in batches:
                spool.append(batch)
                examples = self._find_order_examples(batch) | examples
                if examples and spool.row_count >= _MIN_LOOKAHEAD_ROWS:
                    break
            self._order = next(iter(examples)) if len(examples) == 1 else None
            yield from spool
        for batch in batches:
            if self._order and len(examples := self._find_order_examples(batch) | examples) > 1:
                raise SidestepError(
                    f"{self._name}: its dates have both the day first ({examples[DateOrder.DAY_FIRST][:40]!r}) and the "
                    f"month first ({examples[DateOrder.MONTH_FIRST][:40]!r}). Write dates as 2024-01-31."
                )
            yield batch

    def _find_order_examples(self, batch: ColumnBatch) -> dict[DateOrder, str]:
        return {order: text for text in self._find_year_last_dates(batch) if (order := dates.detect_date_order(text))}

    def _find_year_last_dates(self, batch: ColumnBatch) -> list[str]:
        column = _find_field_columns(tuple(batch.columns), self._fields).get("date")
        texts = dict.fromkeys(convert_to_texts(batch.columns[column])) if column else ()
        return [text for text in texts if text and dates.is_year_last(text)]

    def split_batch(self, batch: ColumnBatch) -> tuple[ColumnBatch, list[Row]]:
        """Return the metadata of `batch` by field name, and the extra columns of each row."""
        field_columns = _find_field_columns(tuple(batch.columns), self._fields)
        consumed = {name for field, name in field_columns.items() if normalize_name(name) == normalize_name(field)}
        extra_columns = {name: cells for name, cells in batch.columns.items() if name not in consumed}
        extras = ColumnBatch(batch.row_count, extra_columns).to_rows()
        field_columns = {
            field: name for field, name in field_columns.items() if not is_null_column(batch.columns[name])
        }
        texts = {field: convert_to_texts(batch.columns[column]) for field, column in field_columns.items()}
        metadata: dict[str, Sequence[Any]] = {}
        for field, column in field_columns.items():
            metadata[field], lossy_texts = self._parse_column(field, column, texts[field])
            if lossy_texts and column in consumed:
                for extra, text, cell in zip(extras, texts[field], batch.columns[column], strict=True):
                    if text in lossy_texts:
                        extra[column] = cell
        if "quarter" in field_columns and (implied_years := _parse_quarter_years(texts["quarter"])):
            years_and_quarters = zip(metadata.get("year") or [None] * batch.row_count, texts["quarter"], strict=True)
            metadata["year"] = [year or implied_years.get(quarter) for year, quarter in years_and_quarters]
        return ColumnBatch(batch.row_count, metadata), extras

    def _parse_column(self, field: str, column: str, texts: Sequence[str | None]) -> tuple[list[Any], set[str]]:
        """Parse `texts`, the cells of `column`, as `field`; return the values and the set of lossily parsed texts.

        Each unique text is parsed once.
        """
        if field == "id":
            return [text if text and not text.isspace() else None for text in texts], set()
        values: dict[str | None, Any] = {}
        lossy_texts = set()
        for text in filter(None, dict.fromkeys(texts)):
            if field != "date" and field not in _INTEGER_PARSERS:
                values[text] = text.strip() or None
            elif not is_missing(text):
                values[text] = dates.parse_date(text, self._order) if field == "date" else _INTEGER_PARSERS[field](text)
                if values[text] is None:
                    self._report_invalid_cell(field, column, text)
                if values[text] is None or _has_extra_detail(field, text):
                    lossy_texts.add(text)
        return list(map(values.get, texts)), lossy_texts

    def _report_invalid_cell(self, field: str, column: str, text: str) -> None:
        if field in self._warned_fields:
            return
        self._warned_fields.add(field)
        if field == "date" and dates.is_ambiguous_date(text):
            cause = "could have the day or the month first; give --date-order (in Python, date_order)"
        else:
            cause = f"cannot be read as a {field}"
        message = f"{self._name}: {text[:40]!r} in the column {column} {cause}."
        if self._strict:
            raise SidestepError(message)
        logger.warning("warning: %s Such cells are copied to the output unchanged, and `%s` is null.", message, field)


@lru_cache(maxsize=256)
def _find_field_columns(columns: tuple[str, ...], fields: tuple[str, ...]) -> dict[str, str]:
    return {field: column for field in fields if (column := find_column(columns, *METADATA_ALIASES[field]))}


def _has_extra_detail(field: str, text: str) -> bool:
    if field == "year":  # Any other digit count means a period such as Q3 2024, or a date.
        return sum(map(str.isdigit, text.strip().removesuffix(".0"))) not in (2, 4)
    return field == "date" and dates.has_time(text)


def _parse_quarter_years(quarters: Sequence[str | None]) -> dict[str | None, int]:
    """Return a dict that maps each string in `quarters` that includes a year, such as 2024Q3, to that year."""
    return {text: year for text in set(quarters) if text and parse_quarter(text) and (year := parse_year(text))}
