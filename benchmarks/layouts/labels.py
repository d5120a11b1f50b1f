"""Format the speaker labels of a call, with the errors that a layout specifies."""

from dataclasses import replace
from random import Random

from benchmarks.layouts.calls import OPERATOR, SourceCall, Speaker
from benchmarks.layouts.factors import Layout

_AFFILIATIONS = {
    "none": "{name}",
    "name_title": "{name} - {description}",
    "name_firm_title": "{name}, {firm} - {title}",
    "name_title_firm": "{name} -- {title}, {firm}",
    "parentheses": "{name} ({description})",
    "firm_first": "{firm} ({name})",
    "firm_run_in": "{name} {firm} – {title}",
    "next_line": "{name}\n{description}",
    "three_lines": "{name}\n--\n{description}",
}
_SHAPES = {"colon": "{}:", "bare": "{}", "upper_case": "{}:", "caret": "{}^", "brackets": "[{}]"}
_PREFIXES = {"analyst": "Q - ", "executive": "A - "}


def assign_speakers(call: SourceCall, layout: Layout, random: Random) -> list[Speaker]:
    """Return the speaker that the document gives each turn of `call`: mistagged, misspelt or anonymous."""
    speakers = [turn.speaker for turn in call.turns]
    session = range(call.session_index, len(speakers) - 3)
    opening_questions = [index for index in session if speakers[index - 1] is OPERATOR]
    match layout["mistagged"]:
        case "closing_as_operator":
            speakers[-2] = OPERATOR
        case "question_as_executive":
            speakers[random.choice(opening_questions)] = speakers[-2]
        case "question_as_operator":
            speakers[random.choice(opening_questions)] = OPERATOR

    def choose_index(*roles: str) -> int:
        return random.choice([index for index in session if speakers[index].role in roles])

    match layout["anonymous"]:
        case "numbered":
            numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(speakers), 1)}
            return [Speaker(f"Speaker {numbers[speaker]}", speaker.role) for speaker in speakers]
        case "one_analyst":
            analyst = speakers[choose_index("analyst")]
            speakers = [Speaker("Unidentified Analyst", "analyst") if each == analyst else each for each in speakers]
        case "one_executive":
            speakers[choose_index("executive")] = Speaker("Unidentified Company Representative", "executive")
    for error in (layout["name_error"], layout["missing_space"]):
        index = choose_index("analyst", "executive")
        speakers[index] = replace(speakers[index], name=_corrupt_name(speakers[index].name, error))
    return speakers


def _corrupt_name(name: str, error: str) -> str:
    return {
        "misspelt": name[:-2] + name[-1],
        "lower_case": name.lower(),
        "honorific": f"Dr. {name}",
        "in_name": name.replace(" ", "", 1),
    }.get(error, name)


def format_label(speaker: Speaker, layout: Layout, seconds: int) -> str:
    """Return the label of a turn that starts at `seconds`. It has several lines under some affiliation levels."""
    shape = layout["label_shape"]
    label = speaker.name.upper() if shape == "upper_case" else speaker.name
    if speaker.firm:
        description = speaker.firm if speaker.role == "analyst" else speaker.title
        template = _AFFILIATIONS[layout["affiliation"]]
        label = template.format(name=label, firm=speaker.firm, title=speaker.title, description=description)
    if layout["timestamps"] in ("after_name", "paragraphs"):
        label += f" {format_timestamp(seconds)}"
    label = _PREFIXES.get(speaker.role, "") + label if shape == "q_and_a_prefix" else _SHAPES[shape].format(label)
    return f"[00:{seconds // 60:02}:{seconds % 60:02}] {label}" if layout["timestamps"] == "before_label" else label


def format_timestamp(seconds: int) -> str:
    return f"({seconds // 60:02}:{seconds % 60:02})"
