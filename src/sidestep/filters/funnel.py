"""Counts of the items that were read, dropped for each reason, and kept."""

from collections.abc import Container, Iterable


class Funnel:
    """Counts of kept and dropped items. `reasons` is in filter order; `unit` is a plural such as "pairs"."""

    def __init__(self, unit: str, reasons: Iterable[str]) -> None:
        self.unit = unit
        self.dropped_counts = dict.fromkeys(reasons, 0)
        self.kept_count = 0

    @property
    def read_count(self) -> int:
        """Return the number of items read: `kept_count` plus the sum of `dropped_counts`."""
        return self.kept_count + sum(self.dropped_counts.values())

    def format_lines(self, always_listed: Container[str] = ()) -> list[str]:
        """Return aligned lines with the read, dropped and kept counts and their percentages.

        A drop reason with a count of 0 is omitted unless it is in `always_listed`.
        """
        width = len(f"{self.read_count:,}") + 1
        total = self.read_count or 1

        def format_line(count: int, description: str) -> str:
            return f"{count:>{width},} {count / total:>6.1%}  {description}"

        return [
            format_line(self.read_count, f"{self.unit} read"),
            *(
                format_line(count, f"dropped: {reason}")
                for reason, count in self.dropped_counts.items()
                if count or reason in always_listed
            ),
            format_line(self.kept_count, f"{self.unit} kept"),
        ]
