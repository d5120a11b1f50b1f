"""The input stage of `extract` and `score`: output checks, reading, filtering and the final report."""

from collections.abc import Container, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from sidestep.cli.input_options import FilterOptions, InputOptions
from sidestep.cli.outputs import check_secondary_output, exit_on_failures, print_warning
from sidestep.console import print_message
from sidestep.errors import SidestepError
from sidestep.records import Pair
from sidestep.tables import Provenance, check_output


class InputPipeline:
    """The filtered pairs of one run. The constructor validates the options and outputs before any input is read."""

    def __init__(
        self,
        inputs: list[Any],
        input_options: InputOptions,
        filter_options: FilterOptions,
        output: Path | None,
        format: str | None,
        *,
        provenance: Provenance,
        report_extensions: Container[str] = (),
        **reader_options: Any,
    ) -> None:
        self._filter = filter_options.build_filter()
        self._filter.provenance = provenance
        skip = self._filter.get_skip_reason if self._filter.is_enabled else None
        self.reader = input_options.create_reader(inputs, skip=skip, **reader_options)
        input_files = self.reader.files + [
            str(path) for path in (input_options.calls, filter_options.companies) if path
        ]
        check_output(output, input_files, format, report_extensions=report_extensions)
        check_secondary_output(filter_options.dropped, output, input_files, "--dropped")

    def iter_pairs(self) -> Iterator[Pair]:
        """Return an iterator of the filtered pairs. If there are none, raise before any output is opened.

        An empty shard without read failures is valid, and gives an empty iterator.
        """
        pairs = self._filter.filter_pairs(self.reader) if self._filter.is_enabled else iter(self.reader)
        if first := next(pairs, None):
            return chain([first], pairs)
        if self._filter.shard and not self.reader.failures:
            return pairs  # An empty shard is valid, and the step that merges the shards expects its file.
        self.report_results()
        raise SidestepError("no pair is left to write.")

    def get_progress(self) -> float:
        """Return the estimated fraction of the filtered pairs that has been yielded."""
        return self._filter.estimate_progress(self.reader.progress)

    def describe_omissions(self) -> list[str]:
        """Return report notices, without file paths, that count the pairs kept by a filter and the failed inputs."""
        messages = []
        if self._filter.is_enabled:
            funnel = self._filter.funnel
            messages.append(
                f"A filter applies: {funnel.kept_count:,} of the {funnel.read_count:,} pairs read are included."
            )
        if failure_count := len(self.reader.failures):
            messages.append(f"{failure_count:,} of the input files or rows could not be read.")
        return messages

    def report_results(self, *failures: str) -> None:
        """Print the reader and filter counts and warnings, then exit with code 1 on read errors or `failures`."""
        for line in (*self.reader.funnel, *self._filter.format_summary()):
            print_message(line)
        for note in self.reader.notes:
            print_warning(note)
        exit_on_failures([*self.reader.failures, *failures])
