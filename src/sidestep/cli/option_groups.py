"""Option groups: related options declared as a dataclass and passed to a command as one argument."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return a wrapper of `command` that exposes each field of its dataclass parameters as a Typer option."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        parameter.name: parameter.annotation for parameter in parameters if is_dataclass(parameter.annotation)
    }
    group_fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        instances = {
            name: group(**{field: arguments.pop(field) for field in group_fields[name]})
            for name, group in groups.items()
        }
        command(**arguments, **instances)

    options = [
        option.replace(kind=option.KEYWORD_ONLY)
        for parameter in parameters
        for option in (group_fields[parameter.name].values() if parameter.name in groups else [parameter])
    ]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in options}
    run_command.__dict__["__signature__"] = inspect.Signature(options)
    return run_command
