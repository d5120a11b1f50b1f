"""Parse a call's company, ticker, date and fiscal period from its header, page headers and opening turns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from sidestep.records import CallMetadata, Turn
from sidestep.tables.dates import find_dates
from sidestep.tables.fiscal_periods import parse_fiscal_period
from sidestep.transcripts.layout.headings import parse_heading
from sidestep.transcripts.layout.label_parser import is_description
from sidestep.transcripts.patterns import compile_any
from sidestep.transcripts.person_names import has_title

_EVENT = re.compile(r"earnings?\b|results|conference call|transcript|(?:investor|analyst|update) call|concall", re.I)
_SYMBOL = r"([A-Z0-9][A-Z0-9&]{0,11}(?:[.-][A-Z]{1,2})?)(?![a-z\d])"
_EXCHANGES = "NYSE|NASDAQ|Nasdaq|AMEX|OTC|TSX|LSE|ASX|NSE|XTRA|ENXT|SEHK|TSE|SWX|BATS|ARCA|SGX|JSE|OM"
_EXCHANGE = rf"(?:{_EXCHANGES})\w{{0,8}}(?: \w{{3,8}})?"
_LABELLED_TICKER = re.compile(
    rf"(?i:ticker|symbol|(?:scrip|nse|stock) code)(?: ?[:–-]){{1,2}} ?(?:{_EXCHANGE}: ?)?(?=\d{{0,9}}[A-Z]){_SYMBOL}"
)
_EXCHANGE_TICKER = re.compile(rf"\b{_EXCHANGE} ?: ?{_SYMBOL}")
_BRACKETED_TICKER = re.compile(
    r"(?<=[\w.]) ?\((?!Q\d|FY|(?:[ECMP][SD]?T|GMT|UTC|IST|C[A-Z]O|UK|US)\))([A-Z]{1,6}(?:[.-][A-Z]{1,2})??)"
    r"(?:-[A-Z]{2}| ?[+-]?\d[\d.]{0,6}%| [A-Z]{2})?\)"
)
_LEADING_TICKER = re.compile(rf"^{_SYMBOL} (?:[-–] (?=[A-Z])|Q[1-4] \d{{4}} Earnings)")
_OTHER_DATE_PREFIX = re.compile(
    r"(?:end(?:ed|ing)|as (?:of|on|at)|dated|through|until|scraped|updated|published)\W{0,3}(?:on )?$", re.I
)
_CALL_DATE_PREFIX = re.compile(r"(?:day,?|(?:held|scheduled|conducted|hosted) on|date ?:) ?$", re.IGNORECASE)
_TODAY = re.compile(r"(?:oday(?:['’]s date)?|recorded(?: on)?),? (?:is )?(?:\w{3,6}day,? )?")

_PERIOD_WORDS = (
    r"F?Q[1-4]|[1-4]Q|H[12]\b|FY|(?:19|20)\d\d|(?i:first|second|third|fourth)[ -](?i:quarter|half|fiscal)"
    r"|(?i:sales and|fiscal|full[ -]year|earnings?|results|conference call|investor (?:update|call)|quarterly|annual)"
)
_COMPANY_END = re.compile(rf"\(|\b{_EXCHANGE} ?:|\b(?:{_PERIOD_WORDS})")
_COMPANY_PREFIX = re.compile(
    r"\W{0,2}(?:(?i:edited |final |corrected )?(?i:transcript)(?: of| ?[:–-])? )?(?:[A-Z0-9.]{1,10} [-–] )?"
    r"(?:(?:Q[1-4]|Full Year|Half Year|Interim) \d{4} )?"
)
_LEGAL_FORM = re.compile(r"(?:Limited|Ltd|Inc|Corp|Corporation|plc)\W?", re.IGNORECASE)
_LISTED_COMPANY = re.compile(rf"((?:\b[A-Z0-9][\w&.,-]{{0,20}} ){{1,5}})\({_EXCHANGE}:")
_NAMED_COMPANY = re.compile(r"Company(?: Name)? ?: ?([^(:]{2,80})")
_WELCOME = re.compile(
    r"(?:[Ww]elcome(?: \w{2,9},?)? to|to (?:discuss|review)|joining us for) (?:the |today['’]s )?([A-Z][^?!]{1,70}?)"
    rf"(?:['’]s?)?,? (?:financial|{_PERIOD_WORDS})"
)
_NON_COMPANY = compile_any(
    r"reuters|refinitiv|s&p global|factset|motley|seeking alpha|lseg",
    r"^(?:mon|tues|wednes|thurs|fri)day,|^[a-z]{3,9}\.? \d\d?$",  # A date truncated before its year.
    r":|copyright|transcript|page \d|^(?:quarter|date)$",
    r"^(?:dear|respected|sirs?|madam|re|ref|reg|sub|subject|yours|encl|kind attn|intimation|disclosure)\b(?!/max)|^to$",
    r"^(?:bse|nse|the listing|listing|corporate relations?)\b|national stock exchange|\bregulation \d|\bsebi\b",
    flags=re.IGNORECASE,
)
_COVER_LETTER = re.compile(r"(?:dear|respected) (?:sir|madam|ma['’]am)|sub(?:ject)?\.? ?:|(?:bse )?scrip code", re.I)
_LEGAL_NAME = r"((?:[A-Z0-9(&][\w&.'’()-]{0,25} (?:and |of )?){1,7}?(?:Limited|LIMITED|Ltd|LTD)\b)"
_TITLE_COMPANY = re.compile(rf"^\W?{_LEGAL_NAME}")
_SIGNATURE = re.compile(rf"\b[Ff]or (?:and on behalf of )?{_LEGAL_NAME}")
_SPLIT_TICKER = re.compile(r"\n\(\n([A-Z][\w.: -]{0,20})\n(?:([+-]?\d[\d.]{0,6}%)\n)?\)")
"""A bracketed ticker and price change, one part a line, as text extracted from a web page has them."""
_MAX_HEADER_LINES = 400


def is_call_title(line: str) -> bool:
    """Return whether `line` is a call's title: it names an event and a period, and is not a sentence."""
    if len(line) > 200 or not _EVENT.search(line) or line.endswith((".", ",")):
        return False
    return sum(word.islower() for word in line.split()) <= 3 and bool(re.search(r"\d\d|Q[1-4]", line))


def parse_metadata(header: Sequence[str], page_headers: Sequence[str], turns: Sequence[Turn]) -> CallMetadata:
    """Return the metadata stated in `header`, `page_headers` and the opening `turns`. Other fields are None."""
    lines = [line[:300] for line in (*header[:_MAX_HEADER_LINES], *page_headers) if line]
    lines = _SPLIT_TICKER.sub(r" (\1)", "\n".join(lines)).split("\n")
    title_indices = [index for index, line in enumerate(lines) if _EVENT.search(line) and not parse_heading(line)]
    title_indices.sort(key=lambda index: not is_call_title(lines[index]))
    opening = " ".join(turn.text[:2500] for turn in turns[:3]).replace("\n", " ")
    year, quarter = _find_period(lines, title_indices, opening)
    ticker = _find_ticker(lines, title_indices)
    company = None
    for name in _iter_company_names(lines, title_indices, opening):
        if name.isupper() and name.isalpha() and len(name) <= 5 and not any(name in turn.text for turn in turns):
            ticker = ticker or name  # Speakers say the company's name, not its ticker.
        else:
            company = name
            break
    date = _find_call_date(lines, set(title_indices), set(page_headers), opening)
    return CallMetadata(company=company, ticker=ticker, date=date, year=year, quarter=quarter)


def _find_period(lines: list[str], title_indices: list[int], opening: str) -> tuple[int | None, int | None]:
    around = (" ".join(lines[max(index - 1, 0) : index + 1]) for index in title_indices)
    partial: tuple[int | None, int | None] = None, None
    for period in map(
        parse_fiscal_period, chain((lines[n] for n in title_indices), around, opening[:1500].split(". "))
    ):
        if all(period):
            return period
        partial = max(partial, period, key=any)
    return partial


def _find_ticker(lines: list[str], title_indices: list[int]) -> str | None:
    """Return the ticker in `lines`, or None.

    A labelled ticker takes precedence, then one near `title_indices`: web pages list other tickers too.
    """
    indices = (index + offset for index in title_indices[:4] for offset in (0, -1, -2, 1))
    near = [lines[index] for index in indices if 0 <= index < len(lines)]
    near = [line for line in near if is_call_title(line) or not has_title(line)]
    searches = (
        (_LABELLED_TICKER, lines),
        (_EXCHANGE_TICKER, near[:4]),
        (_BRACKETED_TICKER, near[:4]),
        (_EXCHANGE_TICKER, lines),
        (_BRACKETED_TICKER, near),
        (_LEADING_TICKER, near),
    )
    matches = (pattern.search(line) for pattern, candidates in searches for line in candidates)
    return next((match[1] for match in matches if match), None)


def _find_call_date(lines: list[str], title_indices: set[int], page_headers: set[str], opening: str) -> str | None:
    """Return the highest-scoring date in `lines` and `opening`, or None if there is no candidate.

    A date scores higher near `title_indices` or in `page_headers`. Scoring is needed because a cover letter also
    contains its own date and the quarter's end date.
    """
    votes: Counter[str] = Counter()
    for index, line in enumerate(lines):
        for start, date in find_dates(line):
            before = f"{lines[index - 1] if index else ''} {line[:start]}".rstrip()[-30:] + " "
            if not _OTHER_DATE_PREFIX.search(before):
                near_title = any(n in title_indices for n in range(index - 2, index + 2))
                votes[date] += 1 + 2 * near_title + 2 * bool(_CALL_DATE_PREFIX.search(before)) + (line in page_headers)
    for today in _TODAY.finditer(opening):
        votes.update({date: 3 for start, date in find_dates(opening[today.end() : today.end() + 30]) if not start})
    return votes.most_common(1)[0][0] if votes else None


def _iter_company_names(lines: list[str], title_indices: list[int], opening: str) -> Iterator[str]:
    """Yield candidate company names from the header `lines`, then from the welcome sentence in `opening`.

    `title_indices` are the indices of the title lines, which often contain or follow the name.
    """
    named = (match[1] for line in lines if (match := _NAMED_COMPANY.match(line)))
    listed = (match[1] for line in lines if (match := _LISTED_COMPANY.search(line)))
    near = (line for index in title_indices[:4] for line in (lines[index], _get_line_above(lines, index)))
    welcomed = (match[1] for match in _WELCOME.finditer(opening))
    names = chain(named, map(_extract_leading_name, near), listed, welcomed)
    if any(map(_COVER_LETTER.match, lines)):
        # Any line of a letter can be next to its subject, so only legal names and the welcome sentence are trusted.
        near_titles = (line for index in title_indices for line in (lines[index], _get_line_above(lines, index)))
        matches = chain(map(_TITLE_COMPANY.match, near_titles), map(_SIGNATURE.search, lines))
        names = chain(named, (match[1] for match in matches if match), welcomed)
    for name in names:
        name = name.strip(' ,:;|–—-“”"\f').removesuffix("'s").removesuffix("’s")
        if _is_company(name):
            yield name


def _is_company(name: str) -> bool:
    if len(name) < 2 or len(name.split()) > 9 or not is_description(name) or _NON_COMPANY.search(name):
        return False
    return not (has_title(name) or parse_heading(name) or any(find_dates(name)) or _COMPANY_END.match(name))


def _get_line_above(lines: list[str], title: int) -> str:
    """Return `lines[title - 1]`, joined to the preceding line if it is only a legal suffix."""
    above = lines[max(title - 2, 0) : title]
    return " ".join(above if above and _LEGAL_FORM.fullmatch(above[-1]) else above[-1:])


def _extract_leading_name(line: str) -> str:
    start = match.end() if (match := _COMPANY_PREFIX.match(line)) else 0
    end = _COMPANY_END.search(line, start)
    return line[start : end.start() if end else None]
