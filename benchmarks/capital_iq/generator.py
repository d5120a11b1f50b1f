"""Synthetic Capital IQ exports with every known defect, and their expected pairs. All names are fiction.

The expected pairs are recorded as each call is generated, before it is versioned, duplicated and shuffled, so they do
not depend on the code under test. `python -m benchmarks.capital_iq.generator` regenerates `examples/capital_iq.csv`.
"""

import random
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.capital_iq import speech

OPENING, PRESENTER, QUESTION, ANSWER, OPERATOR, UNKNOWN = 1, 2, 3, 4, 7, 8
BY_OPERATOR, BY_EXECUTIVE, BY_ANALYST = 1, 2, 3
EARNINGS_CALL, CONFERENCE = 48, 51
PRELIMINARY, FINAL = 4, 5
NO_TEXT = -1

COMPONENT_COLUMNS = ("transcriptid", "componentorder", "transcriptcomponenttypeid", "speakertypeid", "person", "text")
_ROW_GROUP_SIZE = 100_000


@dataclass(frozen=True)
class ExpectedPair:
    """One expected pair. Texts and people are indexes into the export's lists."""

    companyid: int
    keydevid: int
    transcriptid: int
    position: int
    analyst: int
    question: int
    replies: tuple[tuple[int, int], ...]


class SyntheticExport:
    """An export of `events` events, each of about 100 rows with the default `questions`."""

    def __init__(
        self, events: int, *, seed: int = 0, companies: int = 50, questions: int = 20, exchanges: Sequence = ()
    ) -> None:
        """Generate the export. `exchanges` are (question, answer) texts that replace the built-in ones."""
        self._random = random.Random(seed)
        self._companies, self._questions = companies, questions
        self.texts: list[str] = []
        self._operator, self._draft = self._add_text(speech.NEXT_QUESTION), self._add_text(speech.DRAFT)
        self._exchanges = [
            (self._add_text(question), self._add_text(reply)) for question, reply in exchanges or speech.EXCHANGES
        ]
        self._additions = [self._add_text(reply) for reply in [reply for _, reply in exchanges] or speech.ADDITIONS]
        remarks = [
            " ".join(reply for _, reply in exchanges[index : index + 7]) for index in range(0, len(exchanges), 7)
        ]
        self._remarks = [self._add_text(reply) for reply in remarks or speech.REMARKS]
        self._components = array("i")
        self.details: list[dict] = []
        self._expected_pairs: list[ExpectedPair] = []
        self.other_event_count = 0
        for number in range(events):
            self._add_event(number)

    def _add_text(self, text: str) -> int:
        self.texts.append(text)
        return len(self.texts) - 1

    def _add_event(self, number: int) -> None:
        """Add one event. Defects cycle with `number`, so that even a small export has all of them."""
        period, company = divmod(number, self._companies)
        owners = [company, company + self._companies] if number % 11 == 5 else [company]
        event = CONFERENCE if number % 7 == 3 else EARNINGS_CALL
        turns, exchanges = self._generate_turns(company, questions=0 if number % 13 == 8 else self._questions)
        keydevid = 500_000 + number
        for age, (presentation, is_best) in enumerate(self._list_versions(number)):
            # Ids fall as versions get newer in every other event: only the creation time tells which is newest.
            transcriptid = 700_000 + 10 * number + (age if number % 2 else 9 - age)
            for order, (kind, role, person, text) in enumerate(turns):
                text_index = text if is_best or order % 5 else self._draft
                self._components.extend((transcriptid, order, kind, role, person, text_index))
            for owner in owners:
                self.details.append(_build_detail_row(owner, keydevid, transcriptid, period, event, presentation, age))
                if is_best and event == EARNINGS_CALL:
                    ids = (self.details[-1]["companyid"], keydevid, transcriptid)
                    self._expected_pairs.extend(
                        ExpectedPair(*ids, position, *texts) for position, texts in enumerate(exchanges, 1)
                    )
                self.other_event_count += event != EARNINGS_CALL

    def _list_versions(self, number: int) -> list[tuple[int, bool]]:
        """Return each version's presentation type and whether it must be selected, oldest first."""
        if number % 50 == 2:
            return [(PRELIMINARY, False), *[(FINAL, False)] * 5, (FINAL, True)]
        return {
            0: [(PRELIMINARY, False), (FINAL, True)],
            1: [(FINAL, True), (PRELIMINARY, False)],
            4: [(PRELIMINARY, False), (PRELIMINARY, True)],
            7: [(FINAL, False), (FINAL, True)],
        }.get(number % 10, [(FINAL, True)])

    def _generate_turns(self, company: int, questions: int) -> tuple[list[tuple[int, int, int, int]], list[tuple]]:
        rng = self._random
        executives = [speech.get_executive_index(company, index) for index in range(2)]
        turns = [(OPENING, BY_OPERATOR, speech.OPERATOR, self._operator)]
        turns += [(PRESENTER, BY_EXECUTIVE, person, rng.choice(self._remarks)) for person in executives]
        exchanges = []
        additions = iter(rng.sample(self._additions, min(questions, len(self._additions))))
        for number, (question, answer) in enumerate(rng.sample(self._exchanges, questions)):
            if number % 2 == 0:
                analyst = speech.get_analyst_index(company + number)
                turns.append((OPERATOR, BY_OPERATOR, speech.OPERATOR, self._operator))
            first, second = rng.sample(executives, 2)
            replies = [(first, answer)]
            if rng.random() < 0.4 and (addition := next(additions, answer)) != answer:
                replies.append((second, addition))
            defect = rng.randrange(40)
            turns.append(
                (UNKNOWN if defect == 0 else QUESTION, BY_ANALYST, analyst, NO_TEXT if defect == 1 else question)
            )
            if defect == 2:
                turns.append((ANSWER, BY_EXECUTIVE, second, NO_TEXT))
            turns += [(ANSWER, BY_EXECUTIVE, person, NO_TEXT if defect == 3 else text) for person, text in replies]
            if defect not in (1, 3):
                exchanges.append((analyst, question, tuple(replies)))
        return turns, exchanges

    def build_expected_rows(self, answers: str = "all") -> list[dict]:
        """Return the rows that extraction must produce, ordered by date, company and event."""
        calls = {(row["companyid"], row["transcriptid"]): row for row in self.details}
        rows = []
        for exchange in self._expected_pairs:
            call = calls[exchange.companyid, exchange.transcriptid]
            replies = exchange.replies if answers == "all" else exchange.replies[:1]
            quarter, year = call["headline"].split(", ")[1].split()[:2]
            rows.append(
                {
                    "date": call["mostimportantdateutc"].isoformat(),
                    **{name: call[name] for name in ("companyid", "keydevid", "transcriptid", "gvkey")},
                    "position": exchange.position,
                    "company": call["companyname"],
                    "year": int(year),
                    "quarter": int(quarter[1]),
                    "analyst": speech.PEOPLE[exchange.analyst],
                    "respondents": "; ".join(speech.PEOPLE[person] for person, _ in replies),
                    "question": self.texts[exchange.question],
                    "answer": "\n".join(self.texts[text] for _, text in replies),
                }
            )
        return sorted(rows, key=lambda row: (row["date"], row["companyid"], row["keydevid"], row["position"]))

    def build_tables(self, layout: str = "joined") -> dict[str, Iterator[pa.Table]]:
        """Return the `joined` table or the `three` tables in chunks, shuffled and with one row in 97 duplicated."""
        numbers = np.frombuffer(self._components, np.int32).reshape(-1, len(COMPONENT_COLUMNS))
        database = duckdb.connect()
        database.register("detail", pa.Table.from_pylist(self.details))
        columns = {"transcriptcomponentid": np.arange(len(numbers)) + 30_000_000}
        database.register("once", pa.table(columns | dict(zip(COMPONENT_COLUMNS, numbers.T, strict=True))))
        database.sql("CREATE VIEW rows AS FROM once UNION ALL FROM once WHERE transcriptcomponentid % 97 = 0")
        shuffled = "ORDER BY hash(transcriptcomponentid)"
        if layout == "joined":
            return {"joined": self._expand_rows(database, f"FROM detail JOIN rows USING (transcriptid) {shuffled}")}
        rows = f"FROM rows {shuffled}"
        personal = ["transcriptpersonname", "companyofperson", "speakertypeid", "componenttextpreview"]
        return {
            "detail": iter([pa.Table.from_pylist(self.details[::-1])]),
            "person": (chunk.drop_columns("componenttext") for chunk in self._expand_rows(database, rows)),
            "component": (chunk.drop_columns(personal) for chunk in self._expand_rows(database, rows + " DESC")),
        }

    def _expand_rows(self, database: duckdb.DuckDBPyConnection, query: str) -> Iterator[pa.Table]:
        texts = pa.array([*self.texts, None], pa.string())
        previews = pa.array([text[:255] for text in self.texts] + [speech.DRAFT])
        for batch in database.sql(query).to_arrow_reader(_ROW_GROUP_SIZE):
            person, text = batch["person"], batch["text"].to_numpy() % len(texts)
            chunk = batch.drop_columns(["person", "text"]).to_struct_array().flatten()
            names = [name for name in batch.schema.names if name not in ("person", "text")]
            columns = dict(zip(names, chunk, strict=True)) | {
                "transcriptpersonid": person,
                "transcriptpersonname": pa.array(speech.PEOPLE).take(person),
                "companyofperson": pa.array(speech.FIRMS, pa.string()).take(person),
                "componenttextpreview": previews.take(text),
                "componenttext": texts.take(text),
            }
            yield pa.table(columns)

    def write_files(self, directory: Path, layout: str = "joined", suffix: str = ".parquet") -> list[Path]:
        """Write Parquet, CSV or gzipped CSV files. Ids are floats such as `747260.0`, as in WRDS exports."""
        directory.mkdir(parents=True, exist_ok=True)
        return [
            _write_tables(chunks, directory / f"{name}{suffix}") for name, chunks in self.build_tables(layout).items()
        ]


def _build_detail_row(
    company: int, keydevid: int, transcriptid: int, period: int, event: int, presentation: int, age: int
) -> dict:
    year, quarter = divmod(period, 4)
    event_date = date(2021 + year, 3 * quarter + 1, 1) + timedelta(days=110 + company % 20)
    name = speech.get_company_name(company)
    title = f"Q{quarter + 1} {2021 + year} Earnings Call" if event == EARNINGS_CALL else "Investor Conference"
    return {
        "companyid": 20_000 + company,
        "keydevid": keydevid,
        "transcriptid": transcriptid,
        "headline": f"{name}, {title}, {event_date:%b %d, %Y}",
        "mostimportantdateutc": event_date,
        "keydeveventtypeid": event,
        "companyname": name,
        "transcriptcollectiontypename": "Edited Copy" if presentation == FINAL else "Spellchecked Copy",
        "transcriptpresentationtypeid": presentation,
        "transcriptcreationdate_utc": event_date + timedelta(days=age // 2),
        "transcriptcreationtime_utc": "17:05:00" if age % 2 else "9:30:00",
        "gvkey": f"{1000 + company:06}",
    }


def _write_tables(chunks: Iterator[pa.Table], path: Path) -> Path:
    as_text = path.suffix != ".parquet"
    writer = None
    with pa.output_stream(path) as sink:
        for chunk in chunks:
            for index, name in enumerate(chunk.column_names):
                if name.endswith("id"):
                    as_written = _format_as_floats(chunk[name]) if as_text else chunk[name].cast(pa.float64())
                    chunk = chunk.set_column(index, name, as_written)
            writer = writer or (pyarrow.csv.CSVWriter if as_text else pq.ParquetWriter)(sink, chunk.schema)
            writer.write_table(chunk)
        writer.close()
    return path


def _format_as_floats(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.compute.binary_join_element_wise(ids.cast(pa.string()), "0", ".")


def create_example_export() -> SyntheticExport:
    """Return the export in `examples/`: three companies over four quarters."""
    return SyntheticExport(12, companies=3, questions=4)


if __name__ == "__main__":
    _write_tables(
        create_example_export().build_tables()["joined"], Path(__file__).parents[2] / "examples" / "capital_iq.csv"
    )
