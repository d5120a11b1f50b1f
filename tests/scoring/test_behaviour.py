"""What the bundled model must get right, on exchanges written for the purpose. Companies and people are fiction."""

import pytest

import sidestep

MARGIN = "What was gross margin in the pumps business this quarter?"
TWO = "Two questions. First, what was the tax rate this quarter? And second, how much will you spend on the new plant?"
TAX = "The tax rate was 23%, a point lower than last year because of the mix of earnings."
FILLER = [
    "Let me start by thanking our teams, who worked very hard through a busy season.",
    "We opened a service centre in the north and hired well there.",
    "Customers keep telling us that they value reliability above all.",
    "Our brand has never been stronger, and the new catalogue was well received.",
    "We also made progress on safety, which remains our first priority.",
    "The trade show in the spring brought us many good conversations.",
    "Our dealers are engaged, and training attendance has been high.",
]


@pytest.fixture(scope="module")
def score():
    return sidestep.load().score_one


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (MARGIN, "42%."),
        ("How many stores did you open?", "Eleven."),
        ("Is the buyback included in the guidance?", "No, it is not."),
        ("So capex is about $90 million for the year, is that right?", "That's correct."),
    ],
)
def test_a_short_figure_or_a_plain_yes_or_no_is_direct(score, question, answer):
    assert score(question, answer).label == "direct"


@pytest.mark.parametrize(
    ("answer", "tactic"),
    [
        ("We don't disclose that.", "refusal"),
        ("No comment.", "refusal"),
        ("We'll cover that at our investor day.", "deferral"),
        ("I don't have that number in front of me.", "unknown"),
    ],
)
def test_a_short_non_answer_is_fully_evasive(score, answer, tactic):
    verdict = score(MARGIN, answer)
    assert (verdict.label, verdict.tactic) == ("fully_evasive", tactic)
    assert verdict.p_non_answer > 0.7


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What do you expect for capex next year?", "It could move a bit, but we expect roughly $120 million."),
        ("When will the new line be running?", "Things can slip, of course, but probably around the end of June."),
        ("Will you need to raise equity?", "Based on what we know today, we don't believe so, no."),
    ],
)
def test_a_hedge_is_no_evasion(score, question, answer):
    assert score(question, answer).label == "direct"


@pytest.mark.parametrize(
    "answer",
    [
        "As a rule we keep segment margins to ourselves, but it was 32%.",
        "We normally don't give that, but it is 32%.",
        pytest.param(
            "We have never disclosed that. I'll make an exception today: pumps had a gross margin of 32%.",
            marks=pytest.mark.xfail(reason="a known limit: after a firm refusal the figure only earns intermediate"),
        ),
    ],
)
def test_a_refusal_followed_by_the_figure_is_direct(score, answer):
    assert score(MARGIN, answer).label == "direct"


def test_words_in_place_of_a_figure_are_not_direct(score):
    answer = "Margins there moved in the right direction. Pricing helped, mix helped, and we like the trajectory."
    assert score(MARGIN, answer).label != "direct"


def test_a_skipped_second_question_is_noticed(score):
    skipped = score(TWO, TAX)
    assert (skipped.label, skipped.tactic) == ("intermediate", "partial")
    assert "new plant" in skipped.ask


def test_two_questions_that_are_both_answered_are_direct(score):
    assert score(TWO, f"{TAX} On the plant, we will spend $60 million.").label == "direct"


@pytest.mark.parametrize(
    ("answer", "label"), [("Backlog ended at $310 million.", "direct"), ("We don't give backlog.", "fully_evasive")]
)
def test_a_question_needs_no_question_mark(score, answer, label):
    assert score("I was hoping you could size the backlog for us.", answer).label == label


@pytest.mark.parametrize("repeats", [2, 14], ids=["within the window", "past the window"])
def test_the_last_sentence_of_a_long_reply_counts(score, repeats):
    filler = " ".join(FILLER * repeats)
    figure, refusal = "Gross margin in pumps was 42% this quarter.", "We do not disclose gross margin for pumps."
    answered, refused = score(MARGIN, f"{filler} {figure}"), score(MARGIN, f"{filler} {refusal}")
    assert (answered.label, answered.evidence) == ("direct", figure)
    assert (refused.tactic, refused.evidence) == ("refusal", refusal)
    assert refused.p_direct < 0.05


@pytest.mark.parametrize("answer", ["{name}, it was {number}%.", "{name}, we won't break that out for Q{quarter}."])
def test_other_names_and_numbers_change_little(score, answer):
    people = [("Ingrid", 12, 1), ("Tunde", 47, 3), ("Mei", 3.5, 4)]
    question = "Thanks, {name}. How much did {firm} grow in Q{quarter}?"
    verdicts = [
        score(question.format(name=asker, firm=firm, quarter=q), answer.format(name=name, number=number, quarter=q))
        for (name, number, q), (asker, firm) in zip(
            people, [("Bo", "Aldermoor"), ("Raj", "Quillon"), ("Ana", "Vexley")], strict=True
        )
    ]
    assert len({verdict.label for verdict in verdicts}) == 1
    assert max(v.evasion for v in verdicts) - min(v.evasion for v in verdicts) < 0.1


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Great. Thank you.", "Thanks, Ingrid."),
        ("Hi, good morning, everyone.", "Good morning."),
        ("Thanks.", "You're welcome."),
        ("Hello, can you hear me?", "Yes, we can. Go ahead."),
        ("Very helpful, and congratulations on the quarter. I'll pass it on.", "Thank you, we appreciate it."),
    ],
)
def test_thanks_and_greetings_are_not_scored(score, question, answer):
    verdict = score(question, answer)
    assert (verdict.label, verdict.skipped) == (None, "no question")
