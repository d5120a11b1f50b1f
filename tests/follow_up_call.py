"""A call with asks, turns and follow-ups. The company, the people and their words are fiction."""

from sidestep import AnswerTurn, Ask, AskStatus, Label, Pair, Tactic, Topic, Verdict

CEO, CFO = "Cleo Hart", "Finn Adair"


def build_exchange(position, asks, *, tactic=None, core_index=0, **fields):
    """Return a verdict whose text consists of `asks`, each `(text, topic, status, speaker, evidence)`."""
    answer, turns = "", []
    for *_, speaker, evidence in asks:
        if evidence:
            turns.append(AnswerTurn(speaker, len(answer), len(answer) + len(evidence)))
            answer += f"{evidence}\n"
    defaults = {"question": " ".join(ask[0] for ask in asks), "answer": answer.strip(), "answer_turns": tuple(turns)}
    defaults |= {"source": "/private/acme.pdf", "call_id": "acme", "company": "Acme Anvils", "year": 2025, "quarter": 1}
    pair = Pair(id=str(position), position=position, **{"analyst": "Ines Marlowe"} | defaults | fields)
    records = tuple(
        Ask(text, AskStatus(status), topic=Topic(topic), evidence=evidence, respondent=speaker)
        for text, topic, status, speaker, evidence in asks
    )
    core = records[core_index]
    label = Label.INTERMEDIATE if core.is_open else Label.DIRECT
    return Verdict(pair, "fiction-1", label, tactic=tactic, ask=core.text, evidence=core.evidence, asks=records)


def build_call():
    """Return four exchanges: 2 answers an open ask of 1, and 4 repeats an ask of 3 that stays open."""
    first = [
        ("How many plants are open?", "operations", "answered", CEO, "Four plants are open."),
        ("What will gross margin be?", "margins", "unanswered", CFO, "We do not guide on margins."),
        ("Any buyback?", "capital_return", "unanswered", None, None),
    ]
    second = [("Is gross margin above 40%?", "margins", "answered", CFO, "Yes, it is 42%.")]
    third = [
        ("How are orders?", "demand", "partial", CEO, "Orders are fine."),
        ("Will anvil prices rise?", "pricing", "partial", CEO, "We watch the market."),
    ]
    fourth = [("So do anvil prices rise?", "pricing", "unanswered", CEO, "We’ll tell you later (April).")]
    return [
        build_exchange(1, first, tactic=Tactic.REFUSAL, core_index=1),
        build_exchange(2, second, follows="1"),
        build_exchange(3, third, analyst="Otto Vance"),
        build_exchange(4, fourth, analyst="Otto Vance", follows="3", tactic=Tactic.DEFERRAL),
    ]
