"""Convert WebVTT and SRT subtitles to `Name: text` lines."""

import html
import re
from itertools import groupby

_TIMING = re.compile(r"^[\d:.,]{5,13} ?--> ?[\d:.,]{5,13}", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[\w.]{1,40})? ([^<>]{1,80})>")
_TAG = re.compile(r"</?(?:[biuvc]|font|lang|ruby|rt|\d[\d:.]{4,12})(?:[ .][^<>]{0,80})?>|^- ")


def is_subtitles(text: str) -> bool:
    return bool(_TIMING.search(text[:2000]))


def extract_subtitle_text(text: str) -> str:
    """Return the cue text in `text`, without cue numbers, timestamps, notes or styling.

    Roll-up captions repeat each line in the next cue, so consecutive identical lines are kept once.
    """
    cue_lines, in_cue = [], False
    for line in text.splitlines():
        if in_cue and line and not _TIMING.match(line):
            cue_lines.append(html.unescape(_TAG.sub("", _VOICE.sub(r"\1: ", line))).strip())
        else:
            if in_cue and line and cue_lines and cue_lines[-1].isdigit():
                cue_lines.pop()  # The number of a cue that no empty line precedes.
            in_cue = bool(_TIMING.match(line))
    return "\n".join(line for line, _ in groupby(filter(None, cue_lines)))
