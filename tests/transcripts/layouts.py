"""Render one call in each vendor's and issuer's layout. `LAYOUTS` lists the names that `render_layout` accepts."""

import json
from dataclasses import replace
from html import escape
from itertools import zip_longest

from sidestep.records import Role
from sidestep.transcripts import explain_roles
from sidestep.transcripts.dialogue.roles import RoleAssignment
from tests.transcripts.document_builders import ROWS_PER_PAGE, build_docx, build_paged_pdf, wrap_lines

TITLE = "Harrowgate Cold Systems, Inc. (NASDAQ: HGCS) Q3 2025 Earnings Call"
DATE = "October 28, 2025"
RULE = "-" * 80


def annotate_turns(call):
    """Return the turns of `call`, each with its role, title, firm and section set."""
    assignment = RoleAssignment(call.turns)
    speakers = {speaker.name: speaker for speaker in explain_roles(call)}
    turns = []
    for index, (turn, role) in enumerate(zip(call.turns, assignment.get_turn_roles(), strict=True)):
        person = speakers.get(turn.speaker, turn)
        title, firm = person.title or "Managing Director", "Harrowgate"
        if role is Role.ANALYST:
            title, firm = "Analyst", person.firm or "Northgale Capital"
        elif role is Role.OPERATOR:
            title = firm = None
        turns.append(replace(turn, role=role, title=title, firm=firm, in_qa=index >= assignment.first_question - 1))
    return turns


def get_marker(turn):
    return "Q" if turn.role is Role.ANALYST else "A"


def get_affiliation(turn):
    return turn.firm if turn.role is Role.ANALYST else turn.title


def make_renderer(pattern, operator="{name}: {text}", headings=False, lists=False, first_pattern=None):
    """Return a text renderer. If `first_pattern` is given, it replaces `pattern` for each speaker's first turn."""

    def render_text(turns):
        parts, seen = [TITLE, DATE, *(iter_participant_lines(turns) if lists else ())], set()
        for index, turn in enumerate(turns):
            if headings and (not index or turn.in_qa != turns[index - 1].in_qa):
                parts.append("Question-and-Answer Session" if turn.in_qa else "Presentation")
            chosen = (
                operator
                if turn.role is Role.OPERATOR
                else first_pattern
                if first_pattern and turn.speaker not in seen
                else pattern
            )
            seen.add(turn.speaker)
            fields = {"name": turn.speaker, "title": turn.title, "firm": turn.firm, "at": get_affiliation(turn)}
            fields |= {key.upper(): str(value).upper() for key, value in fields.items()}
            clock = f"00:{index // 60:02}:{index % 60:02}"
            parts.append(chosen.format(**fields, text=turn.text, n=index + 1, mark=get_marker(turn), clock=clock))
        return "\n".join(parts)

    return render_text


def iter_participant_lines(turns):
    speakers = {turn.speaker: turn for turn in turns if turn.role is not Role.OPERATOR}.values()
    for heading, is_analyst in (("Executives", False), ("Analysts", True)):
        yield heading
        yield from (
            f"{turn.speaker} - {get_affiliation(turn)}"
            for turn in speakers
            if (turn.role is Role.ANALYST) == is_analyst
        )


def number_speakers(turns):
    """Return `turns` with speaker numbers instead of names, as speech-to-text output has."""
    numbers = {}
    return [replace(turn, speaker=str(numbers.setdefault(turn.speaker, len(numbers)))) for turn in turns]


def remove_operator(turns):
    return [turn for turn in turns if turn.role is not Role.OPERATOR]


def render_margin_pdf(turns, label, order=None):
    rows = [[(50, TITLE)], [(50, DATE)]]
    for turn in turns:
        rows += [[]] * (
            2 if len(rows) % ROWS_PER_PAGE >= ROWS_PER_PAGE - 2 else 0
        )  # A label is not split between pages.
        beside = zip_longest(wrap_lines(label(turn), 20), wrap_lines(turn.text, 85))
        rows += [[(x, text) for x, text in zip((50, 165), pair, strict=True) if text] for pair in beside] + [[]]
    return build_paged_pdf(rows, "Harrowgate Q3 2025", order=order)


def build_flowed_pdf(text, width=110, columns=1):
    return build_paged_pdf([[(50, line)] for line in wrap_lines(text, width)], "Harrowgate Q3 2025", columns)


def render_subtitles(turns, line, header=""):
    cues = [line(turn, text, index == 0) for turn in turns for index, text in enumerate(wrap_lines(turn.text, 70))]
    return header + "\n\n".join(f"{n}\n00:00:01.000 --> 00:00:02.000\n{cue}" for n, cue in enumerate(cues, 1))


def render_paragraph_tags(text):
    return "".join(f"<p>{escape(paragraph)}</p>" for paragraph in text.split("\n"))


def render_factset_xml(turns):
    speakers = {turn.speaker: turn for turn in turns}
    ids = {name: index for index, name in enumerate(speakers)}
    kinds = {Role.ANALYST: "analyst", Role.OPERATOR: "operator"}
    listed = "".join(
        f'<participant id="{ids[name]}" type="{kinds.get(turn.role, "corprep")}" title="{escape(turn.title or "")}" '
        f'affiliation="{escape(turn.firm or "")}">{escape(name)}</participant>'
        for name, turn in speakers.items()
    )
    sections = ""
    for name, in_qa in (("MANAGEMENT DISCUSSION SECTION", False), ("Q&amp;A", True)):
        body = "".join(
            f'<speaker id="{ids[turn.speaker]}"><plist>{render_paragraph_tags(turn.text)}</plist></speaker>'
            for turn in turns
            if turn.in_qa == in_qa
        )
        sections += f'<section name="{name}">{body}</section>'
    meta = f"<title>Q3 2025 Earnings Call</title><date>2025-10-28</date><participants>{listed}</participants>"
    return (
        f'<?xml version="1.0"?><transcript xmlns="urn:fiction"><meta>{meta}</meta><body>{sections}</body></transcript>'
    )


def render_finnhub(turns):
    speakers = {turn.speaker: turn for turn in turns}.values()
    sides = {Role.ANALYST: "analyst", Role.OPERATOR: "operator"}
    return {
        "symbol": "HGCS",
        "time": "2025-10-28 08:30:00",
        "participant": [
            {"name": turn.speaker, "description": get_affiliation(turn), "role": sides.get(turn.role, "executive")}
            for turn in speakers
        ],
        "transcript": [
            {
                "name": turn.speaker,
                "speech": turn.text.split("\n"),
                "session": "question_answer" if turn.in_qa else "management_discussion",
            }
            for turn in turns
        ],
    }


def render_earningscall_biz(turns):
    numbered_turns = number_speakers(turns)
    names = {
        f"spk{numbered_turn.speaker}": {"name": turn.speaker, "title": turn.title}
        for numbered_turn, turn in zip(numbered_turns, turns, strict=True)
    }
    return {
        "speakers": [{"speaker": f"spk{v.speaker}", "text": v.text} for v in numbered_turns],
        "speaker_name_map_v2": names,
    }


def render_whisperx(turns):
    segments = [
        {"start": 0.0, "end": 1.0, "text": f" {line}", "speaker": f"SPEAKER_{turn.speaker:0>2}"}
        for turn in number_speakers(turns)
        for line in wrap_lines(turn.text, 120)
    ]
    return {"segments": segments, "word_segments": [{"word": "Good", "start": 0.0, "speaker": "SPEAKER_00"}]}


def build_records(turns, text="text"):
    return [{"speaker": turn.speaker, text: turn.text} for turn in turns]


def render_html(turns):
    body = "".join(f"<p><b>{escape(turn.speaker)}</b></p>{render_paragraph_tags(turn.text)}" for turn in turns)
    top = f"<nav>Markets: up</nav><script>let a</script><h1>{TITLE}</h1><p>{DATE}</p>"
    return f"<html>{top}{body}<footer>About</footer></html>"


OWN_LINE = "{name}\n{text}"
render_bare = make_renderer("{name}: {text}")
render_unmarked = make_renderer("{name} {text}", "{name} {text}")
render_own_line = make_renderer(OWN_LINE, OWN_LINE)
render_capital_iq = make_renderer("{name}\n{at}\n{text}", OWN_LINE, headings=True)
render_factiva = make_renderer("{NAME}: {text}", "{NAME}: {text}", first_pattern="{NAME}, {TITLE}, {FIRM}: {text}")
render_seeking_alpha = make_renderer("{name} - {at}\n{text}", OWN_LINE, headings=True, lists=True)

_RENDERERS = {
    "bare": lambda turns: "\n".join(f"{turn.speaker}: {turn.text}" for turn in turns),
    "bare, no operator": lambda turns: render_bare(remove_operator(turns)),
    "bare, Q&A alone": lambda turns: render_bare([turn for turn in turns if turn.in_qa]),
    "bare, one line": lambda turns: render_bare(turns).replace("\n", " "),
    "bare, wrapped": lambda turns: "\r\n".join(wrap_lines(render_bare(turns), 72)),
    "bare, UTF-16": lambda turns: render_bare(turns).encode("utf-16"),
    "bare, read as Latin-1": lambda turns: render_bare(turns).replace("'", "’").encode().decode("latin-1"),
    "name on its own line": render_own_line,
    "name on its own line, wrapped": lambda turns: "\n".join(wrap_lines(render_own_line(turns), 80)),
    "name on its own line, no operator": lambda turns: render_own_line(remove_operator(turns)),
    "name and colon on its own line": make_renderer("{name}:\n{text}", "{name}:\n\n{text}"),
    "name with nothing after it": make_renderer(
        "{name} {text}", "{name} {text}", first_pattern="{name} ({firm}) {text}"
    ),
    "name with nothing after it, wrapped": lambda turns: "\n".join(wrap_lines(render_unmarked(turns), 80)),
    "name with nothing after it, one line": lambda turns: render_unmarked(turns).replace("\n", " "),
    "Name. speech": make_renderer("{name}. {text}", "{name}. {text}"),
    "Name: Title": make_renderer("{name}: {title} - {firm}\n{text}", OWN_LINE),
    "Name: (Firm)": make_renderer("{name}: {text}", first_pattern="{name}: ({firm}) {text}"),
    "Name: (clock)": make_renderer("{name}: ({clock})\n{text}"),
    "Name, clock and speech run together": make_renderer("{name}{clock}{text}", "{name}{clock}{text}"),
    "Name Title": make_renderer("{name} {title}\n{text}", OWN_LINE),
    "Q: Name, Firm": make_renderer("{mark}: {name}, {firm}\n{text}", OWN_LINE),
    "Questioner (Name, Firm)": lambda turns: (
        make_renderer("{mark} ({name}, {firm})\n{text}", OWN_LINE)(turns)
        .replace("\nQ (", "\nQuestioner (")
        .replace("\nA (", "\nCompany Speaker (")
    ),
    "- Mr. Name:": make_renderer("- Mr. {name}: {text}", "- {name}: {text}"),
    "Name (Firm):": make_renderer("{name} ({at}): {text}"),
    "Name, Firm": make_renderer("{name}, {at}\n{text}", OWN_LINE),
    "Name^": make_renderer("{name}^ {text}", "{name}^ {text}"),
    "<<Name - Title>>": make_renderer("<<{name} - {title}, {firm}>>\n{text}", "<<{name}>>\n{text}"),
    "<Q - Name - Firm>:": make_renderer("<{mark} - {name} - {firm}>: {text}"),
    "Name – speech": make_renderer("{name} – {text}", "{name} – {text}"),
    "Name (clock):": make_renderer("{name} ({clock}):\n{text}", "{name} ({clock}):\n{text}"),
    "[clock] Name:": make_renderer("[{clock}] {name}: {text}", "[{clock}] {name}: {text}"),
    "Q: and A:": make_renderer("{mark}: {text}"),
    "Bloomberg": make_renderer("{mark} - {name} {{BIO 1234567 <GO>}}\n{text}", OWN_LINE, headings=True),
    "Capital IQ": render_capital_iq,
    "Capital IQ, Name;Title": make_renderer("{name};{firm};{title}\n{text}", OWN_LINE, headings=True),
    "FactSet": make_renderer("." * 90 + "\n{name}\n{title}, {firm} {mark}\n{text}", headings=True),
    "Factiva": lambda turns: "\n".join(wrap_lines(render_factiva(turns), 100)),
    "Motley Fool": make_renderer("{name} -- {firm} -- {title}\n{text}", OWN_LINE, headings=True),
    "Motley Fool, one line": lambda turns: make_renderer("{name} -- {at} {text}", "{name} {text}")(turns).replace(
        "\n", " "
    ),
    "Seeking Alpha": render_seeking_alpha,
    "Seeking Alpha, one line": lambda turns: make_renderer(
        "{name} {text}", "{name} {text}", first_pattern="{name} - {at} {text}", lists=True
    )(turns).replace("\n", " "),
    "StreetEvents": make_renderer(
        RULE + "\n{name},  {firm} - {title}   [{n}]\n" + RULE + "\n{text}",
        RULE + "\n{name}   [{n}]\n" + RULE + "\n{text}",
    ),
    "Refinitiv PDF": lambda turns: build_flowed_pdf(
        make_renderer("{name} {firm} - {title}\n{text}", OWN_LINE, headings=True)(turns)
    ),
    "Question 1 – Name": make_renderer("{name}\n{text}", OWN_LINE, first_pattern="{mark}{n} – {name}, {firm}\n{text}"),
    "Name [Title]": make_renderer("{name} [{at}]\n{clock}\n{text}", "Telephone Operator\n{text}"),
    "Name (Firm) – speech, once": make_renderer("{name} – {text}", first_pattern="{name} ({at}) – {text}"),
    "Markdown": make_renderer("\n**{name}:** {text}", "\n**{name}**: {text}"),
    "Markdown headings": make_renderer("\n### {name}\n*{at}*\n\n{text}", "\n### {name}\n{text}"),
    "HTML": render_html,
    "numbered speakers": lambda turns: "\n".join(
        f"Speaker {turn.speaker}: {turn.text}" for turn in number_speakers(turns)
    ),
    "PDF, name and title lines": lambda turns: build_flowed_pdf(render_capital_iq(turns)),
    "PDF, capitals": lambda turns: build_flowed_pdf(render_factiva(turns)),
    "PDF, two columns": lambda turns: build_flowed_pdf(render_bare(turns), width=55, columns=2),
    "PDF, two columns, own lines": lambda turns: build_flowed_pdf(render_capital_iq(turns), width=55, columns=2),
    "PDF, margin": lambda turns: render_margin_pdf(turns, lambda turn: f"{turn.speaker}:"),
    "PDF, margin drawn apart": lambda turns: render_margin_pdf(
        turns, lambda turn: f"{turn.speaker}:", lambda piece: piece[0]
    ),
    "PDF, margin with firms": lambda turns: render_margin_pdf(
        turns, lambda t: f"{t.speaker}\n({t.firm})" if t.firm else t.speaker
    ),
    "DOCX": lambda turns: build_docx(render_seeking_alpha(turns).split("\n")),
    "DOCX table": lambda turns: build_docx([TITLE, DATE], [(turn.speaker, turn.text) for turn in turns]),
    "WebVTT": lambda turns: render_subtitles(
        turns, lambda turn, text, _: f"<v {turn.speaker}>{escape(text)}</v>", "WEBVTT\n\n"
    ),
    "SRT": lambda turns: render_subtitles(
        turns, lambda turn, text, first: f"{turn.speaker}: {text}" if first else text
    ),
    "SRT, numbered": lambda turns: render_subtitles(
        number_speakers(turns), lambda turn, text, _: f"[SPEAKER_{turn.speaker:0>2}]: {text}"
    ),
    "FactSet XML": render_factset_xml,
    "Finnhub": render_finnhub,
    "API Ninjas": lambda turns: {
        "ticker": "HGCS",
        "transcript": render_bare(turns),
        "transcript_split": build_records(turns),
    },
    "earningscall.biz": render_earningscall_biz,
    "earningscall.biz, sections": lambda turns: {
        "prepared_remarks": "\n".join(f"{turn.speaker}: {turn.text}" for turn in turns if not turn.in_qa),
        "questions_and_answers": "\n".join(f"{turn.speaker}: {turn.text}" for turn in turns if turn.in_qa),
    },
    "Hugging Face, a call a row": lambda turns: [
        {"symbol": "HGCS", "content": render_bare(turns), "structured_content": build_records(turns)}
    ],
    "Hugging Face, a turn a row": lambda turns: [
        {"symbol": "HGCS", "paragraph_number": n, **row} for n, row in enumerate(build_records(turns, "content"))
    ][::-1],
    "WhisperX": render_whisperx,
}
LAYOUTS = list(_RENDERERS)


def render_layout(layout, turns):
    """Return the bytes of a file that contains `turns` in `layout`."""
    document = _RENDERERS[layout](turns)
    if isinstance(document, dict | list):
        document = json.dumps(document)
    return document.encode() if isinstance(document, str) else document
