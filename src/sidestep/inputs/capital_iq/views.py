"""Creates the views `details`, `speakers` and `components`, which hide how an export is split into files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from sidestep.errors import SidestepError
from sidestep.inputs.capital_iq.columns import ID, KNOWN_COLUMN_TYPES
from sidestep.inputs.capital_iq.connection import quote_identifier
from sidestep.inputs.capital_iq.staging import StagedFile, quote_path
from sidestep.tables.column_names import normalize_name

_CALL_COLUMNS = {"keydevid", "companyid", "companyname", "headline", "mostimportantdateutc"}
_SPEAKER_COLUMNS = {"transcriptpersonname", "speakertypeid", "speakertypename"}
_NULL_MARKERS = ("", "NA", "NaN", "nan", "NULL", "None", r"\N")  # The null markers of R, pandas and databases.


@dataclass(frozen=True)
class ViewColumns:
    """The columns present in each view's source files. A view itself has every known column, null if absent."""

    details: list[str]
    speakers: list[str]
    components: list[str]


def create_views(database: DuckDBPyConnection, files: Sequence[StagedFile]) -> ViewColumns:
    """Create the `details`, `speakers` and `components` views over `files` in `database`; return their columns.

    Files are assigned by their columns. A joined table is a source of both `details` and `components`.
    """
    components = [file for file in files if "componenttext" in file.columns]
    speakers = [file for file in files if file not in components and _SPEAKER_COLUMNS & file.columns.keys()]
    details = [file for file in files if _CALL_COLUMNS & file.columns.keys()]
    details = [file for file in details if "keydevid" in file.columns] or details
    _validate_files(files, details, speakers, components)
    views = {"details": details, "speakers": speakers, "components": components}
    return ViewColumns(**{view: _create_view(database, view, sources, files) for view, sources in views.items()})


def _validate_files(
    files: Sequence[StagedFile], details: list[StagedFile], speakers: list[StagedFile], components: list[StagedFile]
) -> None:
    if not components:
        previews = [file for file in files if "componenttextpreview" in map(normalize_name, file.header)]
        hint = " componenttextpreview is truncated at 255 characters, and cannot replace it." if previews else ""
        raise SidestepError(
            f"{(previews or files)[0].name}: this Capital IQ export has no componenttext column.{hint} "
            "Pass the ciqtranscriptcomponent table too, or join it in."
        )
    if not details:
        raise SidestepError(
            f"{components[0].name}: this Capital IQ export has no call identifiers, so versions of a call cannot be "
            "distinguished. Pass the wrds_transcript_detail table too, or join it in."
        )
    required = [(file, "transcriptid") for file in files] + [(file, "componentorder") for file in components + speakers]
    for file, column in required:
        if column not in file.columns:
            raise SidestepError(f"{file.name}: this Capital IQ export has no {column} column")


def _create_view(
    database: DuckDBPyConnection, view: str, sources: list[StagedFile], files: Sequence[StagedFile]
) -> list[str]:
    """Create `view` over `sources`, with one scan per schema, and return its columns. `_file_index` indexes `files`."""
    files_by_schema = defaultdict(list)
    for file in sources:
        shadows_file_index = "file_index" in map(str.lower, file.schema.names)  # DuckDB's virtual column.
        files_by_schema[file.schema, shadows_file_index and file.path].append(file)
    numbers = {file.path: number for number, file in enumerate(files)}
    null_columns = ", ".join(f"NULL::{sql_type} AS {name}" for name, sql_type in KNOWN_COLUMN_TYPES.items())
    selects = [f"SELECT {null_columns}, 0 AS _file_index WHERE false"]
    for group in files_by_schema.values():
        values = ", ".join(
            f"{_build_cast_sql(name, column)} AS {quote_identifier(name)}" for name, column in group[0].columns.items()
        )
        paths = ", ".join(quote_path(file.path) for file in group)
        indices = [numbers[file.path] for file in group]
        number = f"{indices}[file_index::INTEGER + 1]" if len(group) > 1 else str(indices[0])
        selects.append(
            f"SELECT {values}, {number} AS _file_index FROM read_parquet([{paths}], hive_partitioning = false)"
        )
    database.execute(f"CREATE VIEW {view} AS {' UNION ALL BY NAME '.join(selects)}")
    return list({name.lower(): name for file in reversed(sources) for name in file.columns}.values())


def _build_cast_sql(name: str, column: str) -> str:
    value = quote_identifier(column)
    if name not in KNOWN_COLUMN_TYPES:
        return value
    if KNOWN_COLUMN_TYPES[name] == ID:
        return f"TRY_CAST({value} AS BIGINT)"  # Also accepts 747260.0, as a number or a string.
    missing = " ".join(f"WHEN '{marker}' THEN NULL" for marker in _NULL_MARKERS)
    text = f"{value}::VARCHAR" if name == "componenttext" else f"trim({value}::VARCHAR)"
    return f"CASE {value}::VARCHAR {missing} ELSE {text} END"  # IN becomes a join that reads every column.
