"""Group the turns of a Q&A session into exchanges, each a question and its replies, with a state machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sidestep.records import Role, Turn
from sidestep.transcripts.dialogue import dialogue_acts as acts
from sidestep.transcripts.dialogue import operator_phrases, relayed_questions
from sidestep.transcripts.dialogue.dialogue_acts import LONG_TURN_LENGTH, extract_content, has_question
from sidestep.transcripts.gaps import GapTurn
from sidestep.transcripts.patterns import PhraseMatcher

_COMPANY_ROLES = (Role.MANAGEMENT, Role.HOST)
_YES_OR_NO = PhraseMatcher(r"\b(?:yes|yeah|yep|no|correct|right|exactly|absolutely|fair)\b")
_NEXT_QUESTION = PhraseMatcher(r"\b(?:secondly|lastly|(?:second|next|last|another) question)\b")
_CONFIRMATION = PhraseMatcher(r"(?:^|\. )so,? (?:\S+ ){5}|just to (?:clarify|confirm)")
_INTERRUPTION_MARKS = ("-", "–", "—", "...", "…", "--.")
_MAX_NON_ANSWER_LENGTH = 130
"""A reply longer than this many characters that has no question mark counts as an answer without analysis."""
_MAX_INTERRUPTING_REPLIES = 4
_MAX_INTERJECTION_WORDS = 12
"""An analyst's turn that has fewer words than this and no question does not start an exchange."""


class ExchangeReply(NamedTuple):
    turn: Turn
    text: str
    is_answer: bool
    """False for a handoff or a clarifying question."""


@dataclass(slots=True)
class Exchange:
    """A question, which may span several turns, and its replies."""

    asker: Turn
    question: list[str]
    introduction: str = ""
    """The text with which the operator or host introduced `asker`."""
    is_relayed: bool = False
    replies: list[ExchangeReply] = field(default_factory=list)
    is_answered: bool = False
    """Whether any reply is an answer, as opposed to a handoff."""
    may_be_answered: bool = False
    """Whether the last reply resembles a handoff or a pleasantry, and becomes the answer if no other reply follows."""
    reply_count_at_thanks: int | None = None
    """The length of `replies` when `asker` last said thanks."""
    index: int = 0
    """The index among all exchanges of the session, including the unanswered ones."""
    is_after_handover: bool = True
    """Whether the operator or host ended the previous exchange before this one started."""
    is_truncated: bool = False
    """Whether a gap in the text cuts the exchange short."""

    def is_reportable(self) -> bool:
        """Return whether the exchange produces a pair: it is not truncated, and is answered or asked by an analyst.

        An unanswered exchange must have a business question that is not relayed.
        """
        if self.is_truncated or self.is_answered:
            return not self.is_truncated
        return not self.is_relayed and any(map(relayed_questions.has_business_question, self.question))

    def add_reply(self, turn: Turn, text: str, is_answer: bool) -> None:
        self.replies.append(ExchangeReply(turn, text, is_answer))
        self.is_answered = self.is_answered or is_answer

    def was_interrupted(self) -> bool:
        """Return whether the question is incomplete because a short reply interrupted it."""
        if not self.question[-1].endswith(_INTERRUPTION_MARKS) or len(self.replies) > _MAX_INTERRUPTING_REPLIES:
            return False
        return sum(len(reply.text) for reply in self.replies) < _MAX_NON_ANSWER_LENGTH

    def has_complete_question(self) -> bool:
        """Return whether the question is complete, in which case "Yes." is an answer and not a backchannel."""
        is_interrupted = self.question[-1].endswith(_INTERRUPTION_MARKS) and "?" not in self.question[-1][-40:]
        is_asked = any(has_question(part[-200:]) for part in self.question[-2:])
        return not is_interrupted and (is_asked or _CONFIRMATION.is_in(self.question[-1][:60]))

    def finalize_replies(self) -> None:
        """Mark the last reply as the answer if `may_be_answered` and no reply is an answer.

        `is_pleasantry` can misclassify a short evasive answer.
        """
        if self.may_be_answered and not self.is_answered and self.replies:
            self.add_reply(*self.replies.pop()[:2], is_answer=True)


def find_exchanges(turns: Sequence[Turn], roles: Sequence[Role]) -> list[Exchange]:
    """Return the exchanges in the Q&A `turns`, whose speakers have the parallel `roles`."""
    builder = _ExchangeBuilder()
    for index, (turn, role) in enumerate(zip(turns, roles, strict=True)):
        management_is_next = index + 1 < len(roles) and roles[index + 1] in _COMPANY_ROLES
        if role in _COMPANY_ROLES and management_is_next and builder.is_restatement(turn):
            continue
        if isinstance(turn, GapTurn):
            builder.handle_gap(turn)
        elif role is Role.ANALYST:
            builder.handle_analyst_turn(turn)
        elif role is Role.OPERATOR:
            builder.handle_operator_turn(turn, management_is_next)
        elif role is Role.HOST:
            builder.handle_host_turn(turn, management_is_next)
        elif not (management_is_next and builder.try_executive_question(turn)):
            builder.handle_management_turn(turn)
    for exchange in builder.exchanges:
        exchange.finalize_replies()
    exchanges = [exchange for exchange in builder.exchanges if exchange.is_reportable()]
    if exchanges and exchanges[-1].is_answered:
        _drop_closing_remarks(exchanges[-1])
    return exchanges


class _ExchangeBuilder:
    def __init__(self) -> None:
        self.exchanges: list[Exchange] = []
        self.current: Exchange | None = None
        self.introduction = ""
        self.awaits_repeat = False

    def handle_gap(self, gap: GapTurn) -> None:
        """Close the current exchange at `gap`, and mark it as truncated if `gap.is_certain`.

        Its question or answer may continue in the missing text.
        """
        if self.current and gap.is_certain:
            self.current.is_truncated = True
        self.introduction, self.current = gap.text[-200:], None

    def handle_analyst_turn(self, turn: Turn) -> None:
        text, current = turn.text, self.current
        if current:
            current.finalize_replies()
        if acts.is_pleasantry(text):
            if current and current.is_answered:
                current.reply_count_at_thanks = len(current.replies)
        elif not current or current.asker.speaker != turn.speaker:
            self._open_exchange(Exchange(turn, [text], self.introduction))
        elif (
            self.awaits_repeat
            or not current.is_answered
            or (current.was_interrupted() and not _announces_question(text))
        ):
            current.question.append(text)
            if not current.is_answered:
                current.replies.clear()
        elif not _is_interjection(text, current.replies[-1].text):
            self._open_exchange(Exchange(turn, [text], self.introduction))
        self.awaits_repeat = False

    def handle_management_turn(self, turn: Turn) -> None:
        text, current = turn.text, self.current
        may_relay = "uestion" in text[:200] and (not current or relayed_questions.has_question_announcement(text[:200]))
        if may_relay and "?" in text and self._try_relayed_question(turn):
            return
        reply = operator_phrases.strip_transition(text)
        if current:
            self._record_reply(current, turn, reply)
            if reply != text and not (reply and self.awaits_repeat) and _is_dismissal(current, text):
                current.replies.clear()
                current.add_reply(turn, text, is_answer=False)
                current.may_be_answered = True
        if len(reply) < len(text):
            self.introduction = text[len(reply) :]
            if current and current.is_answered:
                self.current = None
            self._try_relayed_question(turn, len(reply))

    def _record_reply(self, current: Exchange, turn: Turn, reply: str) -> None:
        """Add `reply`, the text of `turn`, to `current` as an answer or a non-answer, and update `awaits_repeat`.

        Pleasantries are omitted, unless one may be the only answer to a complete question.
        """
        if not current.is_answered and acts.is_invitation(reply, current.question[-1]):
            current.add_reply(turn, reply, is_answer=False)
            self.awaits_repeat, current.may_be_answered = True, False
        elif len(reply) > (LONG_TURN_LENGTH if "?" in reply else _MAX_NON_ANSWER_LENGTH):
            self.awaits_repeat = reply.endswith("?") and acts.is_repeat_request(reply)
            current.add_reply(turn, reply, is_answer=True)
        elif content := extract_content(reply):
            is_clarifying = not current.is_answered and acts.is_clarifying_question(content)
            self.awaits_repeat = is_clarifying or acts.is_repeat_request(reply)
            is_answer = acts.has_partial_answer(content) if self.awaits_repeat else not acts.is_handoff(content)
            if is_answer or not (self.awaits_repeat and current.is_answered):
                current.add_reply(turn, reply, is_answer)
            current.may_be_answered = not (self.awaits_repeat or reply.endswith("?"))
        elif not current.is_answered and reply and not acts.is_greeting(reply) and current.has_complete_question():
            if _YES_OR_NO.is_in(reply):
                current.add_reply(turn, reply, is_answer=True)
            elif reply.count(" ") >= 3:
                current.add_reply(turn, reply, is_answer=False)
                current.may_be_answered = True

    def try_executive_question(self, turn: Turn) -> bool:
        """Open an exchange if a moderating executive relays a question in `turn`, and return whether one was opened."""
        text, current = turn.text, self.current
        if not current:
            offset = max(len(text) - 2 * LONG_TURN_LENGTH, 0)
            return "?" in text[-LONG_TURN_LENGTH:] and self._try_relayed_question(turn, offset)
        is_moderating = current.is_relayed and current.is_answered and current.asker.speaker == turn.speaker
        is_question = is_moderating and len(text) < LONG_TURN_LENGTH and relayed_questions.has_business_question(text)
        return is_question and self._try_question(turn)

    def handle_operator_turn(self, turn: Turn, management_is_next: bool) -> None:
        """Open an exchange if the operator's `turn` relays a question; else keep or close the current exchange.

        A relayed question requires `management_is_next`. An interruption keeps the exchange open.
        """
        text, current = turn.text, self.current
        is_waiting = self._is_awaiting_answer()
        if management_is_next and not is_waiting and not relayed_questions.is_procedural(text):
            if self._try_relayed_question(turn):
                return
            if "?" in text:
                start = relayed_questions.find_question_start(text)
                question, introduction = text[start:].lstrip(), text[:start] or text[:200]
                self._open_exchange(Exchange(turn, [question], introduction, is_relayed=True))
                return
        if current and is_waiting:
            keeps_open = current.has_complete_question() or acts.is_repeat_request(text)
        else:
            keeps_open = management_is_next and operator_phrases.is_interruption(text)
        if not current or not keeps_open or operator_phrases.is_exchange_boundary(text):
            self.introduction, self.current = text, None
        elif current.is_answered:
            current.reply_count_at_thanks = len(current.replies)

    def handle_host_turn(self, turn: Turn, management_is_next: bool) -> None:
        """Record a host's `turn` as a question, an introduction or a management reply, or skip it as a handoff.

        A question or a handoff requires `management_is_next`.
        """
        text, is_waiting = turn.text, self._is_awaiting_answer()
        if management_is_next and not is_waiting and self._try_question(turn):
            return
        if len(text) >= LONG_TURN_LENGTH:
            self.handle_management_turn(turn)
        elif not (is_waiting or management_is_next) and (
            operator_phrases.has_introduction(text) or operator_phrases.parse_introduction(text)[0]
        ):
            self.introduction, self.current = text, None
        elif not (management_is_next and self.current and _is_host_handoff(text)):
            self.handle_management_turn(turn)

    def is_restatement(self, turn: Turn) -> bool:
        """Return whether `turn` only restates the analyst's unanswered question."""
        return self._is_awaiting_answer() and acts.is_restatement(turn.text)

    def _is_awaiting_answer(self) -> bool:
        return self.current is not None and not self.current.is_answered and not self.current.is_relayed

    def _try_question(self, turn: Turn) -> bool:
        return self._try_relayed_question(turn) or self._try_host_question(turn)

    def _try_relayed_question(self, turn: Turn, offset: int = 0) -> bool:
        """Open an exchange for each question relayed in `turn` after `offset`, and return whether one was opened."""
        text, current = turn.text[offset:], self.current
        if (start := relayed_questions.find_relayed_question(text)) is None:
            return False
        if current and not current.is_relayed and relayed_questions.is_partial_handoff(text[start:]):
            return False
        if current and start > LONG_TURN_LENGTH / 2:
            current.add_reply(turn, text[:start].rstrip(), is_answer=True)
        for question, own_answer in relayed_questions.split_self_answers(text[start:]):
            self._open_exchange(Exchange(turn, [question], question[:200], is_relayed=True))
            if own_answer:
                self.exchanges[-1].add_reply(turn, own_answer, is_answer=True)
        return True

    def _try_host_question(self, turn: Turn) -> bool:
        """Open an exchange if `turn` is the host's own question, and return whether one was opened.

        None is opened while another speaker's exchange is open.
        """
        text, current = turn.text, self.current
        if current and current.asker.speaker != turn.speaker:
            return False
        content = extract_content(text[-LONG_TURN_LENGTH:])
        if acts.count_words(content) < 5 or acts.is_handoff(content) or not has_question(text[-LONG_TURN_LENGTH:]):
            return False
        if operator_phrases.is_closing(text) or operator_phrases.strip_transition(text) != text:
            return False
        is_relaying = current and current.is_relayed and current.introduction
        self._open_exchange(Exchange(turn, [text], text[:200] if is_relaying else "", is_relayed=True))
        return True

    def _open_exchange(self, exchange: Exchange) -> None:
        exchange.index, exchange.is_after_handover = len(self.exchanges), self.current is None
        self.exchanges.append(exchange)
        self.current, self.awaits_repeat = exchange, False


def _is_interjection(text: str, interrupted: str) -> bool:
    """Return whether an analyst's `text` only comments on the answer `interrupted`.

    The word limit triples if `interrupted` ends with an interruption mark, and does not apply to a sign-off.
    """
    if "?" in text[20:]:
        return False
    if _CONFIRMATION.is_in(text[:60]) and not interrupted.endswith(_INTERRUPTION_MARKS) and not acts.is_sign_off(text):
        return False
    word_limit = _MAX_INTERJECTION_WORDS * (3 if interrupted.endswith(_INTERRUPTION_MARKS) else 1)
    is_short = len(text) <= LONG_TURN_LENGTH and acts.count_words(extract_content(text)) < word_limit
    return acts.is_sign_off(text) or (is_short and not has_question(text))


def _announces_question(text: str) -> bool:
    """Return whether an analyst's `text` announces another question, and so does not resume an interrupted one."""
    return _NEXT_QUESTION.is_in(text[:60])


def _is_dismissal(current: Exchange, text: str) -> bool:
    """Return whether the transition `text`, such as "Next question, please.", is the only reply to `current`."""
    is_open = not current.is_answered and any(map(has_question, current.question))
    return is_open and not operator_phrases.has_named_introduction(text)


def _is_host_handoff(text: str) -> bool:
    """Return whether a host's short `text` only selects the respondent."""
    return "question" in text or text.endswith("?") or acts.is_handoff(extract_content(text)[-1:])


def _drop_closing_remarks(last: Exchange) -> None:
    """Truncate `last.replies` in place at the closing remarks.

    After the analyst's thanks, the whole reply is dropped unless it is long and mostly precedes those remarks.
    """
    first = next(index for index, reply in enumerate(last.replies) if reply.is_answer)
    for index, reply in enumerate(last.replies[first:], first):
        kept = operator_phrases.strip_closing_remarks(reply.text, min_sentences=2 if index == first else 0)
        if kept != reply.text:
            is_before_thanks = index < (last.reply_count_at_thanks or index + 1)
            is_part_of_answer = kept and (is_before_thanks or len(kept) > 0.7 * len(reply.text) > LONG_TURN_LENGTH)
            last.replies[index:] = [reply._replace(text=kept)] if is_part_of_answer else []
            return
