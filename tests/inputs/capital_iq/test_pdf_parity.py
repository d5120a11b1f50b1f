"""A call yields the same pairs from an export as from its PDF. The call in this file is fiction."""

from operator import attrgetter

import pytest

import sidestep
from sidestep import tables, transcripts
from sidestep.records import Role
from tests.transcripts.document_builders import build_paged_pdf, wrap_lines

OPENING, PRESENTER, QUESTION, ANSWER, OPERATOR, UNKNOWN = 1, 2, 3, 4, 7, 8
BY_OPERATOR, BY_EXECUTIVE, BY_ANALYST, BY_ATTENDEE = 1, 2, 3, 5

HEADLINE = "Alderwick Pumps, Inc., Q2 2020 Earnings Call, Jul 29, 2020"
EXECUTIVES = {
    (HOST := "Imara Ostrander"): "Vice President of Investor Relations",
    (CHIEF := "Tobiah Varnholt"): "President & CEO",
    (FINANCE := "Casimir Quillfeather"): "Chief Financial Officer",
}
ANALYSTS = {(FIRST := "Wenna Brassey"): "Corvane Securities", (SECOND := "Renwick Tolliven"): "Dunhallow Capital"}
LONG_ANSWER = " ".join(f"In week {week} the plant made {week + 40} pumps, and shipped them all." for week in range(60))
CALL = [
    (OPENING, "Operator", "Good day, and welcome to the Alderwick Pumps second quarter call."),
    (PRESENTER, HOST, "Thank you. Can our forecasts be wrong? They can, and our filings say how."),
    (PRESENTER, CHIEF, "Revenue rose 6% in the quarter, and we ended it with more cash than debt."),
    (OPERATOR, "Operator", f"Our first question comes from {FIRST} with Corvane Securities."),
    (QUESTION, FIRST, "Good morning. Can you hear me?"),
    (ANSWER, CHIEF, "Yes, loud and clear."),
    (QUESTION, FIRST, "What was the gross margin on pumps, and where does it go from here?"),
    (ANSWER, CHIEF, "Casimir, do you want to take that?"),
    (ANSWER, FINANCE, "It was 41%, up two points on the year.\nWe do not guide to margins by product."),
    (QUESTION, FIRST, "Okay."),
    (ANSWER, CHIEF, "I would add that steel has become cheaper since the spring."),
    (QUESTION, FIRST, "Maybe you could walk us through the output of the second plant."),
    (ANSWER, FINANCE, LONG_ANSWER),
    (QUESTION, FIRST, "That's very helpful. Thank you."),
    (ANSWER, HOST, "Thanks, Wenna. Operator, next question, please."),
    (OPERATOR, "Operator", f"The next question is from {SECOND} with Dunhallow Capital."),
    (QUESTION, SECOND, "Did you lose the contract with the water board?"),
    (ANSWER, CHIEF, "Sorry, could you repeat the question?"),
    (QUESTION, SECOND, "The water board. Is it still a customer?"),
    (ANSWER, CHIEF, "We never comment on single customers."),
    (ANSWER, HOST, "The next question comes from the webcast. When will the dividend be restored?"),
    (ANSWER, CHIEF, "The board takes that up in November. Thank you all for joining us today."),
    (OPERATOR, "Operator", "This concludes today's call. You may now disconnect."),
]


def build_pdf(call):
    """Return `call` as a Capital IQ PDF: a participant list, two headings, and a name and title above each turn."""
    lines = [HEADLINE, "Call Participants"]
    for heading, people in (("EXECUTIVES", EXECUTIVES), ("ANALYSTS", ANALYSTS)):
        lines += [heading, *(line for person in people.items() for line in person)]
    first_question = [kind for kind, _, _ in call].index(OPERATOR)
    for order, (_, speaker, text) in enumerate(call):
        heading = {0: "Presentation", first_question: "Question and Answer"}.get(order)
        lines += filter(None, [heading, speaker, (EXECUTIVES | ANALYSTS).get(speaker), *wrap_lines(text, 110)])
    return build_paged_pdf(
        [[(50, line)] for line in lines], "ALDERWICK PUMPS, INC. FQ2 2020 EARNINGS CALL | JUL 29, 2020"
    )


def write_export(path, components):
    """Write (component type, speaker type, speaker, firm, text) tuples as the rows of one call, in reverse order."""
    call = {"companyid": 7, "keydevid": 50, "transcriptid": 900, "keydeveventtypeid": 48}
    call |= {"companyname": "Alderwick Pumps, Inc.", "headline": HEADLINE, "mostimportantdateutc": "2020-07-29"}
    names = ("transcriptcomponenttypeid", "speakertypeid", "transcriptpersonname", "companyofperson", "componenttext")
    rows = [call | dict(zip(names, one, strict=True), componentorder=order) for order, one in enumerate(components)]
    tables.write_rows(rows[::-1], (), path)
    return path


def get_compared_fields(pairs):
    positions = {pair.id: pair.position for pair in pairs} | {None: None}
    get_fields = attrgetter("position", "analyst", "analyst_firm", "respondents", "question", "answer", "answer_turns")
    return [(*get_fields(pair), positions[pair.follows]) for pair in pairs]


@pytest.mark.parametrize("answers", ["all", "first"])
@pytest.mark.parametrize(("new_line", "padding"), [("\n", ""), ("\r\n", " \r\n")], ids=["clean", "padded"])
def test_a_fictional_call(tmp_path, answers, new_line, padding):
    (tmp_path / "call.pdf").write_bytes(build_pdf(CALL))
    sides = dict.fromkeys(EXECUTIVES, BY_EXECUTIVE) | dict.fromkeys(ANALYSTS, BY_ANALYST)
    components = [
        (kind, sides.get(speaker, BY_OPERATOR), speaker, ANALYSTS.get(speaker), text.replace("\n", new_line) + padding)
        for kind, speaker, text in CALL
    ]

    from_pdf = sidestep.extract(tmp_path / "call.pdf", answers=answers)
    from_export = sidestep.extract(write_export(tmp_path / "export.csv", components), answers=answers)

    assert get_compared_fields(from_export) == get_compared_fields(from_pdf)
    assert [pair.analyst for pair in from_pdf] == [FIRST, FIRST, SECOND, None]
    assert from_pdf[1].answer == LONG_ANSWER
    assert [pair.follows for pair in from_export] == [None, from_export[0].id, None, None]
    first = from_export[0]
    expected_turns = [(speaker, text) for kind, speaker, text in CALL[7:11] if kind == ANSWER]
    assert [(turn.speaker, first.answer[turn.start : turn.end]) for turn in first.answer_turns] == (
        expected_turns if answers == "all" else expected_turns[1:2]
    )
    assert {(pair.date, pair.year, pair.quarter) for pair in from_pdf + from_export} == {("2020-07-29", 2020, 2)}


def get_type_codes(turn, attendees_type):
    """Return the component and speaker type codes, from the PDF's headings and participants, not inferred roles."""
    if turn.speaker == "Operator":
        return OPERATOR if turn.in_qa else OPENING, BY_OPERATOR
    kind, speaker_type = {Role.MANAGEMENT: (ANSWER, BY_EXECUTIVE), Role.ANALYST: (QUESTION, BY_ANALYST)}.get(
        getattr(turn, "listed_role", None), (attendees_type, BY_ATTENDEE)
    )
    return kind if turn.in_qa else PRESENTER, speaker_type


@pytest.mark.parametrize("attendees_type", [QUESTION, UNKNOWN])
def test_real_calls(shared, tmp_path, attendees_type):
    compared = 0
    for path in sorted(shared.glob("data/transcripts/ciq_pdf/*.pdf")):
        (call,) = transcripts.read_calls(path.read_bytes(), path.name)
        components = [
            (*get_type_codes(turn, attendees_type), turn.speaker, turn.firm, turn.text) for turn in call.turns
        ]
        if from_pdf := transcripts.pair_call(call):
            assert get_compared_fields(
                sidestep.extract(write_export(tmp_path / "export.parquet", components))
            ) == get_compared_fields(from_pdf), path.name
            compared += len(from_pdf)
        for pair in from_pdf:
            for part in pair.answer_turns:
                speech = "\n".join(turn.text for turn in call.turns if part.speaker in (turn.speaker, turn.title))
                assert all(line in speech for line in pair.answer[part.start : part.end].splitlines()), path.name

    assert compared > 50
