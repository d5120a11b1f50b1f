"""Split a call's lines into turns at the speaker labels."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile, groupby
from operator import attrgetter

from sidestep.records import Role, Turn
from sidestep.transcripts import person_names
from sidestep.transcripts.dialogue.speaker_repair import relabel_answers, relabel_opening_questions
from sidestep.transcripts.gaps import GAP_MARKER, GapTurn, build_gap
from sidestep.transcripts.layout import label_parser
from sidestep.transcripts.layout.anchored_labels import find_anchored_labels
from sidestep.transcripts.layout.headings import LIST_HEADINGS, Heading, find_headings
from sidestep.transcripts.layout.inline_labels import split_inline_labels
from sidestep.transcripts.layout.label_detection import find_labels
from sidestep.transcripts.layout.label_parser import LabelStyle, SpeakerLabel, is_description
from sidestep.transcripts.layout.lines import estimate_wrap_width, join_paragraphs
from sidestep.transcripts.layout.metadata import is_call_title
from sidestep.transcripts.layout.participants import Participants, read_participants
from sidestep.transcripts.layout.undelimited_labels import insert_firm_delimiters
from sidestep.transcripts.layout.unmarked_labels import insert_label_delimiters, split_run_in_labels
from sidestep.transcripts.person_names import ListedTurn, get_placeholder_role, is_placeholder
from sidestep.transcripts.vocabulary import is_common_word

_MARKER_ROLES = {Heading.QUESTION: Role.ANALYST, Heading.ANSWER: Role.MANAGEMENT}
_COPYRIGHT = re.compile(r"(?:copyright )?(?:©|\(c\))|copyright \d{4}", re.IGNORECASE)
_NOT_SPEECH = re.compile(r"\{BIO.*|TD|[(\[]operator (?:direction|instructions)\.?[)\]]\.?|Advertisement", re.IGNORECASE)
_INNER_SENTENCE_END = re.compile(r"[a-z]{4}[.?] ")
_FOLLOW_UP_QUESTION = re.compile(rf"{person_names.FOLLOW_UP}[Qq]")
_MAX_FOLLOW_UP_DISTANCE = 20
_MAX_REREAD_LENGTH = 500_000
"""Longer text is not one call, so it gets no second reading."""
_MAX_MEAN_TURN_LENGTH = 5000
"""A mean turn length above this many characters suggests that labels were missed."""
_MIN_DUPLICATE_LENGTH = 60
"""A paragraph of at least this many characters that recurs within one turn is a duplicate in the source file."""


@dataclass(slots=True)
class _Segment:
    """A label and the lines that follow it. A segment without speech is an entry in a participant list."""

    line: int
    label: SpeakerLabel
    in_qa: bool | None
    details: list[str] = field(default_factory=list)
    speech: list[str] = field(default_factory=list)


def iter_turn_readings(lines: Sequence[str]) -> Iterator[tuple[list[str], list[Turn]]]:
    """Yield (header lines before the first turn, turns) for each label detection method applied to `lines`."""
    yield _read_turns(*_detect_labels(insert_firm_delimiters(split_run_in_labels(split_inline_labels(lines)))))
    if sum(map(len, lines)) <= _MAX_REREAD_LENGTH and not "".join(lines).isupper():  # Names need case.
        anchored_lines, labels = find_anchored_labels(lines)
        headings = {index: heading for index, heading in find_headings(anchored_lines).items() if index not in labels}
        yield _read_turns(anchored_lines, headings, labels)


def _read_turns(
    lines: list[str], headings: dict[int, Heading], labels: dict[int, SpeakerLabel]
) -> tuple[list[str], list[Turn]]:
    segments = [segment for segment in _split_segments(lines, headings, labels) if segment.speech]
    segments = _drop_front_matter(list(dropwhile(lambda segment: segment.speech[0][:1] == GAP_MARKER, segments)))
    if not segments:
        return lines, []
    segments = _drop_back_matter(segments, headings)
    _drop_copyright_notice(segments[-1].speech)
    participants = read_participants(lines, headings, {segment.line: segment.label for segment in segments})
    width = estimate_wrap_width(lines)
    turns = (_build_turn(segment, participants, width) for segment in segments)
    return lines[: segments[0].line], merge_turns(turns)


def _detect_labels(lines: list[str]) -> tuple[list[str], dict[int, Heading], dict[int, SpeakerLabel]]:
    """Return `lines` with their headings and labels, both keyed by line index.

    If there are too few labels, `lines` is re-split at labels without delimiters.
    """
    headings = find_headings(lines)
    labels = find_labels(lines, headings)
    named_count = sum(get_placeholder_role(label.name) is not Role.OPERATOR for label in labels.values())
    if named_count < sum(map(len, lines)) / _MAX_MEAN_TURN_LENGTH + 2:
        marked = insert_label_delimiters(lines)
        marked_headings = find_headings(marked)
        if len(marked_labels := find_labels(marked, marked_headings)) >= 1.5 * len(labels) + 2:
            return marked, marked_headings, marked_labels
    return lines, headings, labels


def _split_segments(lines: list[str], headings: dict[int, Heading], labels: dict[int, SpeakerLabel]) -> list[_Segment]:
    segments: list[_Segment] = []
    current: _Segment | None = None
    in_qa = marked_role = None
    for index, line in enumerate(lines):
        if line.startswith(GAP_MARKER):
            segments.append(current := _Segment(index, SpeakerLabel("Operator"), in_qa, speech=[line]))
        elif heading := headings.get(index):
            marked_role = _MARKER_ROLES.get(heading)
            if marked_role or heading in (Heading.QUESTIONS, Heading.REMARKS):
                is_mid_session = segments and segments[-1].in_qa and segments[-1].speech
                in_qa = None if heading is Heading.REMARKS and not is_mid_session else True
            if current := _start_segment(heading, current, index, in_qa):
                segments.append(current)
        elif label := labels.get(index):
            if current and current.speech and current.label.name != label.name:
                marked_role = None
            if marked_role and not label.marked_role:
                label = replace(label, marked_role=marked_role)
            if _FOLLOW_UP_QUESTION.match(label.name) and (asker := _find_last_asker(segments)):
                label = replace(asker, speech=label.speech)
            current = _Segment(index, label, in_qa)
            _append_line(current, label.speech)
            segments.append(current)
        elif current and not _NOT_SPEECH.fullmatch(line):
            _append_line(current, line)
    return segments


def _find_last_asker(segments: list[_Segment]) -> SpeakerLabel | None:
    labels = (segment.label for segment in reversed(segments[-_MAX_FOLLOW_UP_DISTANCE:]))
    return next((label for label in labels if label.marked_role is Role.ANALYST), None)


def _drop_front_matter(segments: list[_Segment]) -> list[_Segment]:
    """Return `segments` without the leading ones that are not turns, such as a byline or a letter's signature."""
    turn_counts = Counter(segment.label.name for segment in segments)
    for index, segment in enumerate(segments):
        name, speech = segment.label.name, [line for line in segment.speech if line]
        is_prose = 2 * sum(not is_description(line) for line in speech) > len(speech)
        may_be_speech = turn_counts[name] > 1 or is_prose or any("?" in line for line in speech)
        if is_placeholder(name) or turn_counts[name] > 2 or (may_be_speech and not any(map(is_call_title, speech[:8]))):
            return segments[index:]
    return segments


def _drop_back_matter(segments: list[_Segment], headings: dict[int, Heading]) -> list[_Segment]:
    """Return `segments` without those after the boilerplate or final participant list in `headings`.

    This removes text such as a web page's advertisements.
    """
    first_line = {segment.label.name: segment.line for segment in reversed(segments)}
    repeat_lines = [segment.line for segment in segments if first_line[segment.label.name] < segment.line]
    if len(repeat_lines) < 2:
        return segments
    # The last name in a final list can parse as a turn, so only the second-last repeat is reliable.
    endings = (line for line, heading in headings.items() if heading in LIST_HEADINGS or heading is Heading.BOILERPLATE)
    end = next((line for line in endings if line > repeat_lines[-2]), segments[-1].line)
    kept = [segment for segment in segments if segment.line <= end]
    is_before_qa = not any("?" in line for segment in kept for line in segment.speech)  # An opening disclaimer.
    return segments if is_before_qa else kept


def _start_segment(heading: Heading, current: _Segment | None, index: int, in_qa: bool | None) -> _Segment | None:
    """Return the segment for unlabelled text after `heading` at line `index`, or None to discard that text.

    The segment has the speaker of `current`, unless `heading` is a question or answer marker.
    """
    if heading in _MARKER_ROLES:
        label = SpeakerLabel(heading.name.title(), marked_role=_MARKER_ROLES[heading], style=LabelStyle.COLON)
        return _Segment(index, label, in_qa=True)
    if not current or not current.speech or heading in LIST_HEADINGS or heading is Heading.BOILERPLATE:
        return None
    return _Segment(index, current.label, in_qa, current.details)


def _append_line(segment: _Segment, line: str) -> None:
    """Append `line` to the speech of `segment` or, if it directly follows the name, to its details."""
    line = label_parser.strip_timestamps(line)
    if segment.speech:
        segment.speech.append(line)
    elif line and _is_label_continuation(segment, line):
        text, marked_role = label_parser.split_role_marker(line)
        segment.details.append(text)
        segment.label = replace(segment.label, marked_role=marked_role or segment.label.marked_role)
    elif line:
        segment.speech.append(line)


def _is_label_continuation(segment: _Segment, line: str) -> bool:
    if segment.label.style is LabelStyle.ANCHORED or (segment.label.speech and _is_sentence(line)):
        return False
    if segment.label.style is not LabelStyle.OWN_LINE or (line.isupper() and line.count(" ") > 3):
        return label_parser.is_title_line(line) or (line[0] + line[-1] == "()" and is_description(line))
    return is_description(line)


def _is_sentence(line: str) -> bool:
    """Return whether `line`, which may mention a title, has the start or the end of a sentence."""
    first_word = line.partition(" ")[0]
    is_opener = first_word.endswith(",") and is_common_word(first_word) and not person_names.has_title(first_word)
    return is_opener or bool(_INNER_SENTENCE_END.search(line))


def _drop_copyright_notice(speech: list[str]) -> None:
    """Truncate `speech` in place at the first copyright notice."""
    del speech[next((n for n, line in enumerate(speech) if _COPYRIGHT.match(line)), len(speech)) :]


def _build_turn(segment: _Segment, participants: Participants, width: int | None) -> Turn:
    label = segment.label
    if segment.speech and segment.speech[0].startswith(GAP_MARKER):
        return build_gap(segment.speech[0][1:], join_paragraphs(segment.speech[1:], width))
    details, marked_role = label_parser.split_role_marker(
        " ".join([label.details, *segment.details]).strip().strip("()")
    )
    side = None
    if not is_placeholder(label.name):
        participant = participants.add_entry(label.name, details)
        details, side = details or participant.details, participant.side
    title, firm = label_parser.split_title_and_firm(details)
    stated_role = get_placeholder_role(label.name)
    role = stated_role if stated_role is Role.OPERATOR else label.marked_role or marked_role or stated_role
    text = join_paragraphs(segment.speech, width)
    return ListedTurn(person_names.format_name(label.name), text, title, firm, role, segment.in_qa, side)


def merge_turns(turns: Iterable[Turn]) -> list[Turn]:
    """Return `turns` with each speaker's consecutive turns merged, and duplicated paragraphs removed.

    Mislabelled opening questions and answers are relabelled first. Gaps and anonymous turns without a role are not
    merged.
    """
    relabel_opening_questions(turns := list(turns))
    relabel_answers(turns)
    joined = []
    for _, run in groupby(turns, attrgetter("speaker", "title", "firm", "role", "in_qa", "__class__")):
        first, *rest = run
        if isinstance(first, GapTurn):
            joined += [first, *rest]
            continue
        if rest and first.speaker and not first.role and person_names.is_anonymous(first.speaker):
            joined += [turn for turn in (first, *rest) if turn.text]
            continue
        paragraphs = [paragraph for turn in (first, *rest) for paragraph in turn.text.split("\n")]
        text = join_paragraphs(_deduplicate_paragraphs(paragraphs), None) if len(paragraphs) > 1 else first.text
        if text.strip(" ."):
            joined.append(first if text == first.text else replace(first, text=text))
    return joined


def _deduplicate_paragraphs(paragraphs: list[str]) -> list[str]:
    """Return `paragraphs` without duplicates.

    A short duplicate is kept, unless it follows a removed one or equals the first or last kept paragraph.
    """
    kept: list[str] = []
    seen: set[str] = set()
    repeating = False
    for paragraph in paragraphs:
        is_long = len(paragraph) >= _MIN_DUPLICATE_LENGTH
        repeating = paragraph in seen and (repeating or is_long or paragraph in (kept[0], kept[-1]))
        if not repeating:
            kept.append(paragraph)
            seen.add(paragraph)
    return kept
