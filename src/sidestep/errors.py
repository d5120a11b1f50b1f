"""The two exception types that Sidestep raises. Their messages are shown to the user."""

from enum import StrEnum
from typing import NoReturn


class SidestepError(Exception):
    """An input, model or output error. The message names the file and the cause; the exit code is 1."""


class UsageError(SidestepError):
    """An invalid argument or option, independent of the inputs' content. The exit code is 2."""


def parse_choice[E: StrEnum](choices: type[E], value: str, parameter: str) -> E:
    """Return the member of `choices` equal to `value`, or raise a `UsageError` that names `parameter`."""
    if value not in list(choices):
        raise UsageError(f"{parameter} must be {' or '.join(repr(str(choice)) for choice in choices)}, got {value!r}.")
    return choices(value)


def raise_input_error(message: str) -> NoReturn:
    """Raise `SidestepError` with `message`. This is the default callback for an invalid row or archive member."""
    raise SidestepError(message)
