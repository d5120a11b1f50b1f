"""Inter-process file locks. The operating system releases a lock when its process is killed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sidestep.errors import SidestepError
from sidestep.io.atomic_write import build_hidden_path, remove_temp_files, translate_write_errors


@contextmanager
def acquire_lock(lock_path: Path, name: object) -> Iterator[None]:
    """Hold an exclusive lock on `lock_path` for the block, then delete the lock file.

    Raise `SidestepError` immediately if another holder has the lock. `name` identifies the resource in errors.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        with translate_write_errors(name):
            try:
                stack.enter_context(FileLock(lock_path, blocking=False, thread_local=False))
            except Timeout:
                raise SidestepError(f"{name}: is in use by another run.") from None
        try:
            yield
        finally:
            # Unlink before releasing, so that no process locks a file that is about to be deleted. Windows denies it.
            with suppress(OSError):
                lock_path.unlink()


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Lock the output `path` against other runs, and delete the temporary files that a killed run left for it."""
    with acquire_lock(build_hidden_path(path, "lock"), path):
        remove_temp_files(path)
        yield
