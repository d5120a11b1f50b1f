"""The grouping key of a summary, in its own module so that `--help` imports neither numpy nor pyarrow."""

from enum import StrEnum


class By(StrEnum):
    """The entity that each row of a summary represents."""

    CALL = "call"
    COMPANY = "company"
    PERIOD = "period"
    EXECUTIVE = "executive"
    ANALYST = "analyst"
    TOPIC = "topic"
