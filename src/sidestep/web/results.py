"""The web app's results, which the browser stores, and edits to the metadata of their calls."""

import base64
import codecs
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from operator import attrgetter
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from sidestep.errors import SidestepError
from sidestep.records import CALL_COLUMNS, Pair, Verdict, compute_id
from sidestep.reports import formatting
from sidestep.tables.cell_parsing import convert_to_text
from sidestep.web.messages import remove_option_hints
from sidestep.web.service import MEDIA_TYPES, ResponseFormat, ScoringService

_DOWNLOADS = (ResponseFormat.HTML, ResponseFormat.XLSX, ResponseFormat.CSV, ResponseFormat.JSONL)
_get_call_key = attrgetter(*CALL_COLUMNS)

type _Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


class CallDetails(BaseModel):
    """The metadata that the user can set on a call. None clears a field."""

    company: _Name | None
    ticker: _Name | None
    year: int | None = Field(ge=1900, le=2199)
    quarter: int | None = Field(ge=1, le=4)


@dataclass(frozen=True, slots=True)
class AppResult:
    """The verdicts and messages of one request. The browser returns them with an edit, so nothing is scored again."""

    verdicts: list[Verdict]
    failures: list[str]
    notes: list[str]

    def list_calls(self) -> list[Pair]:
        """Return one pair for each distinct call in `self.verdicts`, in input order."""
        return list({_get_call_key(verdict.pair): verdict.pair for verdict in self.verdicts}.values())


def edit_result(state: bytes, details_json: str) -> AppResult:
    """Return the result serialized in `state`, with one `CallDetails` of `details_json` applied to each call."""
    try:
        result = TypeAdapter(AppResult).validate_json(state)
        details = TypeAdapter(list[CallDetails]).validate_json(details_json)
    except ValidationError as error:
        first_error = error.errors()[0]
        raise SidestepError(f"Cannot save {'.'.join(map(str, first_error['loc']))}: {first_error['msg']}.") from error
    calls = result.list_calls()
    if not calls or len(calls) != len(details):
        raise SidestepError(f"Expected the details of {len(calls):,} calls, got {len(details):,}.")
    changes: dict[object, dict[str, Any]] = {
        _get_call_key(call): {name: value or None for name, value in call_details}
        for call, call_details in zip(calls, details, strict=True)
    }
    verdicts = [
        replace(verdict, pair=replace(verdict.pair, **changes[_get_call_key(verdict.pair)]))
        for verdict in result.verdicts
    ]
    return replace(result, verdicts=verdicts)


def serialize_result(service: ScoringService, result: AppResult) -> dict[str, object]:
    """Return the dict that the browser stores for `result`: metadata, downloads and state for `edit_result`.

    `service` renders the downloads, which are base64-encoded.
    """
    downloads, download_errors = {}, []
    table_rows = result.verdicts + [_build_failure_row(message, service.scorer.name) for message in result.failures]
    for format in _DOWNLOADS:
        try:
            if format is ResponseFormat.HTML:
                content = service.render_report(result.verdicts, result.failures, result.notes)
            else:
                content = service.serialize_table(table_rows, format)
        except SidestepError as error:  # A dashboard and a workbook have size limits that the other formats lack.
            download_errors.append(remove_option_hints(f"There is no {format} download: {error}"))
            continue
        if format is ResponseFormat.CSV:  # Without a byte order mark, Excel decodes a CSV file in the ANSI code page.
            content = codecs.BOM_UTF8 + content.removeprefix(codecs.BOM_UTF8)
        downloads[format] = {"type": MEDIA_TYPES[format], "content": base64.b64encode(content).decode()}
    calls = result.list_calls()
    return {
        "title": _format_title(calls),
        "exchangeCount": len(result.verdicts),
        "failureCount": len(result.failures),
        "calls": [{name: getattr(call, name) for name in ("source", *CallDetails.model_fields)} for call in calls],
        "downloads": downloads,
        "downloadErrors": download_errors,
        "state": json.dumps(asdict(result), default=convert_to_text, ensure_ascii=False),
    }


def _build_failure_row(message: str, model: str) -> Verdict:
    """Return a failed `Verdict` for `model` with the read error `message`, so that a table names the file."""
    source = message.partition(": ")[0]
    return Verdict.from_failure(Pair("", "", id=compute_id(message), source=source), model, message)


def _format_title(calls: Sequence[Pair]) -> str:
    names = list(dict.fromkeys(map(formatting.get_call_title, calls)))
    if len(calls) == 1:
        return f"{names[0]} {formatting.format_period(calls[0].year, calls[0].quarter) or ''}".strip()
    return f"{len(calls):,} calls: {', '.join(names[:3])}{', …' if len(names) > 3 else ''}"
