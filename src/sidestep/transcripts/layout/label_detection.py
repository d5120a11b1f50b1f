"""Decide which lines are speaker labels, using evidence from the whole document.

Many other lines parse as labels, such as a slide heading or a product name before a colon. A true label follows a
complete sentence, precedes speech, has the style of the document's other labels, and names a person who speaks again,
has a title, or was just introduced.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from sidestep.records import Role
from sidestep.transcripts.layout import label_parser
from sidestep.transcripts.layout.headings import Heading
from sidestep.transcripts.layout.label_parser import LabelStyle, SpeakerLabel, is_description, is_title_line
from sidestep.transcripts.layout.lines import ends_sentence, estimate_wrap_width, find_common_words
from sidestep.transcripts.person_names import NameIndex, get_placeholder_role, has_title, is_placeholder, make_name_key

_MIN_STYLE_FRACTION = 0.2
"""The minimum fraction of a document's labels that a style needs to count as a main style."""
_MAX_DESCRIPTION_LINES = 3
_LOOKBACK_LINES = 6
_FULL_LINE_LENGTH = 60
_QA_LETTER = re.compile(r"[QAqa][\W\d]*")


def find_labels(lines: Sequence[str], headings: dict[int, Heading]) -> dict[int, SpeakerLabel]:
    """Return the speaker labels in `lines`, keyed by line index. `headings` has the headings, keyed likewise."""
    return _LabelDetector(lines, headings).select_labels(_find_label_candidates(lines, headings))


def _find_label_candidates(lines: Sequence[str], headings: dict[int, Heading]) -> dict[int, SpeakerLabel]:
    candidates = {}
    above = None
    for index, line in enumerate(lines):
        if line:
            label = None if index in headings else label_parser.parse_label_line(line)
            if label and not (above and above.is_bare_name and _is_role_title(label)):
                candidates[index] = label
            above = candidates.get(index)
    # "Q3:" is more often a quarter than a question number, unless "A" labels occur too.
    letters = {index: label.name[0].upper() for index, label in candidates.items() if _QA_LETTER.fullmatch(label.name)}
    if len(set(letters.values())) == 2:
        return candidates
    return {index: label for index, label in candidates.items() if index not in letters}


def _is_role_title(label: SpeakerLabel) -> bool:
    """Return whether `label` can be the title of a name on the line above, as "Analyst, Northgale" can."""
    return label.style is LabelStyle.OWN_LINE and get_placeholder_role(label.name) not in (None, Role.OPERATOR)


class _LabelDetector:
    def __init__(self, lines: Sequence[str], headings: dict[int, Heading]) -> None:
        self.lines = lines
        self.headings = headings
        self.first_question = next((index for index, line in enumerate(lines) if "?" in line), len(lines))
        self.common_words = find_common_words(lines)
        self.full_line_length = 0.8 * (estimate_wrap_width(lines) or math.inf)

    def select_labels(self, candidates: dict[int, SpeakerLabel]) -> dict[int, SpeakerLabel]:
        turn_starts = {index: label for index, label in candidates.items() if self._is_turn_start(index, candidates)}
        names = NameIndex(label.name for label in turn_starts.values())
        turn_counts = Counter(names.find_name(label.name) for label in turn_starts.values())
        named = [name for name, count in turn_counts.items() if name and count > 1 and not is_placeholder(name)]
        by_first_names = len(named) > 1 and sum(" " not in name for name in named) > 0.75 * len(named)
        plausible = {
            index: label
            for index, label in turn_starts.items()
            if (by_first_names and label.speech)
            or self._is_plausible(index, label, turn_counts[names.find_name(label.name)])
        }
        styles = Counter(label.style for label in plausible.values())
        main_styles = {style for style, count in styles.items() if count >= _MIN_STYLE_FRACTION * len(plausible)}
        speakers = NameIndex(each.name for each in plausible.values() if each.style in main_styles or _is_certain(each))
        seen = {self.lines[index] for index in plausible}
        labels = {
            index: label
            for index, label in candidates.items()
            if speakers.find_name(label.name)
            and _is_speaker_label(label, label.style in main_styles, index in turn_starts, self.lines[index] in seen)
        }
        firm_lines = {index for index in labels.keys() - turn_starts.keys() if self._is_firm_line(index, labels)}
        return {index: label for index, label in labels.items() if index not in firm_lines}

    def _is_firm_line(self, index: int, labels: dict[int, SpeakerLabel]) -> bool:
        """Return whether `labels[index]` is the firm of the preceding label. A page break makes it parse as a name."""
        follows_name = index - 1 in labels and labels[index - 1].is_bare_name
        return follows_name and index > self.first_question and labels[index].style is LabelStyle.OWN_LINE

    def _is_plausible(self, index: int, label: SpeakerLabel, turn_count: int) -> bool:
        if is_placeholder(label.name) or label.marked_role:
            return True
        key = make_name_key(label.name)
        rare_count = sum(word not in self.common_words for word in key)
        if len(key) == 1:
            if turn_count > 1 and (rare_count > 0 or turn_count > 3):
                return True
            return label.style is not LabelStyle.OWN_LINE and rare_count > 0 and self._is_introduced(index, key)
        return rare_count > 0 or has_title(label.details) or turn_count > 2 or self._is_introduced(index, key)

    def _is_introduced(self, index: int, key: tuple[str, ...]) -> bool:
        """Return whether the lines before `index` mention the name `key`, or end with a prompt to speak."""
        before = " ".join(line[-300:] for line in self.lines[max(index - _LOOKBACK_LINES, 0) : index])
        is_prompt = before.rstrip().endswith(("?", "go ahead."))
        return is_prompt or bool(re.search(rf"\b{re.escape(key[-1].title())}\b", before))

    def _is_turn_start(self, index: int, candidates: dict[int, SpeakerLabel]) -> bool:
        """Return whether the label `candidates[index]` has speech and does not continue the preceding line."""
        label = candidates[index]
        above = next((neighbor for neighbor in (index - 1, index - 2) if neighbor >= 0 and self.lines[neighbor]), None)
        is_clear = above is None or above in self.headings or ends_sentence(self.lines[above])
        if above is not None and not is_clear and self._is_continuation(above, candidates.get(above), index, label):
            return False
        return self._has_speech(index, label)

    def _is_continuation(self, above: int, label_above: SpeakerLabel | None, index: int, label: SpeakerLabel) -> bool:
        """Return whether `label`, at line `index`, continues the sentence, title or firm at line index `above`.

        That line is unterminated, and `label_above` is its candidate label, if any.
        """
        is_generic = is_placeholder(label.name)
        follows_title = len(self.lines[above]) <= _FULL_LINE_LENGTH and is_description(self.lines[above])
        mid_sentence = above == index - 1 and not follows_title
        if label.style is not LabelStyle.OWN_LINE:
            return mid_sentence and not is_generic and (" " not in label.name or label.style is not LabelStyle.COLON)
        if label_above and label_above.style is LabelStyle.OWN_LINE and not is_generic:
            # The first speaker can directly follow a participant list. After that, this is a wrapped title.
            return not label_above.details or index > self.first_question
        # A line of wrapped speech has the full length, unless it ends a sentence.
        return mid_sentence and bool(label.details) and len(self.lines[index]) > self.full_line_length

    def _has_speech(self, index: int, label: SpeakerLabel) -> bool:
        end = min(index + 2 * _MAX_DESCRIPTION_LINES + 2, len(self.lines))
        below = [n for n in range(index + 1, end) if self.lines[n]]
        if label.speech and not is_title_line(label.speech):
            texts = [label.speech, *(self.lines[n] for n in below[:1] if len(self.lines[index]) > _FULL_LINE_LENGTH)]
            return any(ends_sentence(text) or not is_description(text) for text in texts)
        before_heading = takewhile(lambda n: n not in self.headings, below[: _MAX_DESCRIPTION_LINES + 1])
        return not all(is_description(self.lines[n]) for n in before_heading)


def _is_certain(label: SpeakerLabel) -> bool:
    """Return whether `label` is reliable regardless of the style of the other labels."""
    is_role = is_placeholder(label.name) and not _QA_LETTER.fullmatch(label.name)
    return label.style is not LabelStyle.DASH and (is_role or (" " in label.name and has_title(label.details)))


def _is_speaker_label(label: SpeakerLabel, in_main_style: bool, at_turn_start: bool, seen_elsewhere: bool) -> bool:
    """Return whether `label`, which names a known speaker, starts a turn.

    The style and word count of `label` select which of `in_main_style`, `at_turn_start` and `seen_elsewhere` must hold.
    """
    one_word = " " not in label.name and not is_placeholder(label.name)
    if one_word and label.style is LabelStyle.OWN_LINE:
        return in_main_style and at_turn_start and seen_elsewhere
    if one_word or label.style is LabelStyle.DASH:
        return in_main_style and (at_turn_start or label.speech[:1].isupper())
    if label.style is LabelStyle.OWN_LINE and label.details:
        return at_turn_start or seen_elsewhere or (in_main_style and has_title(label.details[-12:]))
    return at_turn_start or len(label.name) > 1
