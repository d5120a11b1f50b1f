"""The version check shared by all stored formats."""

from sidestep.errors import SidestepError


def check_format_version(name: object, version: int | str | None, max_version: int) -> None:
    """Raise `SidestepError` unless `version`, read from the file `name`, is None or an integer up to `max_version`."""
    if version is not None and not (str(version).isdecimal() and int(str(version)[:9]) <= max_version):
        raise SidestepError(
            f"{name}: was written by a newer Sidestep (format {version}; this release reads up to {max_version}). "
            "Upgrade Sidestep."
        )
