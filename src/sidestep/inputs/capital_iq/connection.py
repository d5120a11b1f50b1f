"""A DuckDB connection with a memory limit, and the temporary directory that it spills to."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from sidestep.errors import SidestepError
from sidestep.io.locks import acquire_lock

MEMORY_LIMIT = "1500MB"
_MAX_THREADS = 4  # Each thread needs a fraction of MEMORY_LIMIT.
_PREFIX = "sidestep-export-"


def quote_identifier(name: str) -> str:
    """Return `name` as a quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def quote_literal(text: str) -> str:
    """Return `text` as a SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


@contextmanager
def open_connection(source: str, cpu_count: int) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """Yield a DuckDB connection with at most `cpu_count` threads, and its temporary directory.

    DuckDB and OS errors are converted to a `SidestepError` that starts with `source`.
    """
    try:
        with _create_temp_directory() as directory:
            config: dict[str, str | bool | int | float | list[str]] = {
                "memory_limit": MEMORY_LIMIT,
                "threads": min(cpu_count, _MAX_THREADS),
                "temp_directory": str(directory / "spill"),
                "preserve_insertion_order": False,
                "enable_external_file_cache": False,
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
            }
            with closing(duckdb.connect(config=config)) as database:
                # In a notebook without ipywidgets the bar is off already, and any change to the setting fails.
                if database.execute("SELECT current_setting('enable_progress_bar')").fetchone() == (True,):
                    database.execute("SET enable_progress_bar = false")
                database.execute("SET disable_parquet_prefetching = true")  # A row group can exceed MEMORY_LIMIT.
                yield database, directory
    except RuntimeError as error:
        if "interrupted" not in str(error):
            raise
        raise KeyboardInterrupt from None  # DuckDB reports Ctrl-C as a RuntimeError.
    except (duckdb.Error, OSError, SidestepError) as error:
        cause = str(error).partition("\n")[0]
        if is_disk_full_error(error):
            cause = f"{tempfile.gettempdir()} is full. Set TMPDIR to a directory with space for the export's text."
        elif isinstance(error, SidestepError):
            raise
        elif "Out of Memory" in cause:
            cause = f"its rows are too long to sort in {MEMORY_LIMIT} of memory. --threads 1 needs half as much."
        raise SidestepError(f"{source}: {cause}") from error


def is_disk_full_error(error: Exception) -> bool:
    """Return whether `error` is the operating system's or DuckDB's report of a full disk."""
    return any(text in str(error) for text in ("No space left", "disk is full", "max_temp_directory_size"))


@contextmanager
def _create_temp_directory() -> Iterator[Path]:
    """Yield a locked temporary directory, after deleting stale directories left by killed processes.

    A stale directory can contain many gigabytes.
    """
    for marker in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/initialized"):
        with suppress(SidestepError, OSError):
            with acquire_lock(marker.with_name("lock"), marker.parent):
                marker.unlink()
            shutil.rmtree(marker.parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name, acquire_lock(Path(name, "lock"), name):
        Path(name, "initialized").touch()  # Other runs ignore the directory until it is locked.
        yield Path(name)
