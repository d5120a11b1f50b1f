"""The example requests and the example reply on the API reference page."""

import json
import shlex
from dataclasses import dataclass

from sidestep import tables
from sidestep.records import Ask, AskStatus, Label, Pair, Tactic, Topic, Verdict

_QUESTION = "What gross margin do you expect next year?"
_ANSWER = "We are not giving guidance today."
_TRANSCRIPT = f"""\
Operator: Our first question comes from Ines Marlowe with Larch Securities.
Ines Marlowe: {_QUESTION}
Cleo Hart: {_ANSWER}"""


@dataclass(frozen=True, slots=True)
class ApiExamples:
    """Shell commands that need no file, and a reply to the first with illustrative values."""

    pairs_command: str
    files_command: str
    reply: str


def build_examples(base_url: str, *, requires_token: bool, model: str, supports_asks: bool) -> ApiExamples:
    """Return example curl commands for the server at `base_url`, and an example response from `model`.

    The commands have an Authorization header if `requires_token`, and the response has asks if `supports_asks`. Nothing
    is scored, because a remote model would charge for the request.
    """
    authorization = ' \\\n  -H "Authorization: Bearer $SIDESTEP_TOKEN"' if requires_token else ""
    body = json.dumps({"pairs": [{"question": _QUESTION, "answer": _ANSWER}]})
    ask = Ask(_QUESTION, AskStatus.UNANSWERED, 0.02, 0.08, 0.9, Topic.MARGINS, forward_looking=True, evidence=_ANSWER)
    verdict = Verdict(
        Pair(_QUESTION, _ANSWER),
        model,
        Label.FULLY_EVASIVE,
        p_direct=0.02,
        p_intermediate=0.08,
        p_fully_evasive=0.9,
        tactic=Tactic.REFUSAL,
        ask=_QUESTION,
        evidence=_ANSWER,
        p_non_answer=0.9,
        asks=(ask,) if supports_asks else (),
        supports_asks=supports_asks,
    )
    row = {name: value for name, value in tables.build_verdict_row(verdict).items() if value is not None}
    return ApiExamples(
        pairs_command=f"curl {shlex.quote(base_url + 'api/pairs')}{authorization} \\\n"
        f"  -H 'Content-Type: application/json' \\\n  -d {shlex.quote(body)}",
        files_command=f"curl {shlex.quote(base_url + 'api/files?format=html')}{authorization} \\\n"
        f"  -F 'files=@-;filename=call.txt' -o report.html <<'END'\n{_TRANSCRIPT}\nEND",
        reply=json.dumps({"verdicts": [row], "failures": [], "notes": []}, indent=2),
    )
