"""Rewrites the command-line options in a message as the keyword arguments of the Python API."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sidestep.errors import SidestepError

_OPTION = re.compile(r"`sidestep [^`]*`|(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?![\w-]|\.\w)")
"""Matches an option, in group 1, or a quoted command, whose options must stay."""


def replace_options(message: str, keywords: Mapping[str, str]) -> str:
    """Return `message` with each option, such as `--date-order`, replaced by its entry in `keywords`, if any."""

    def replace_option(match: re.Match[str]) -> str:
        keyword = keywords.get((match[1] or "").replace("-", "_"))
        return f"`{keyword}`" if keyword else match[0]

    return _OPTION.sub(replace_option, message)


@contextmanager
def translate_options(*names: str, **renamed: str) -> Iterator[None]:
    """Apply `replace_options` to a `SidestepError` raised in the block or the decorated function.

    `names` are the keywords that match their option's name. `renamed` maps other options to theirs: `role="roles"`.
    """
    try:
        yield
    except SidestepError as error:
        error.args = (replace_options(str(error), {name: name for name in names} | renamed),)
        raise
