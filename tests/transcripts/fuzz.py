"""Generate corrupted files, and repetitive text that exposes superlinear patterns or loops."""

from tests.transcripts.sample_call import CALL, OPENING

PIECES = [
    *(b"\n", b"\x0c", b"\x00", b":", b"^", b"?", b" - ", b"<", b">", b"[", b"]", b"(", b")", b"{", b"}", b'"', b"null"),
    *(
        b"Operator",
        b"\nQuestion\n",
        b"\nAnswer\n",
        b"\nAnalysts\n",
        b"\nDisclaimer\n",
        b"\nQ&A\n",
        b"\xff\xfe",
        b"\\ud800",
    ),
    *(b"The next question is from ", b"Page 1 of 2\n", b"9" * 400, b" Mr. ", b"\nA\n", b"\n.\n", b"\n*\n"),
]

REPEATS = [
    *(
        "a",
        " ",
        "\n",
        "A",
        "A ",
        "A. ",
        "Aa ",
        "Aa, ",
        "Aa - ",
        ":",
        "a:",
        "?",
        ".",
        ". A",
        "-",
        "(",
        "[",
        "<",
        "*",
        "_a",
        "|",
    ),
    *("1", "1/", "Q1 ", "\x0c", "Page 1\n", "Ada Quill\n", "Ada Quill: ", "Ada Quill: Why?\n", "Analysts\nAda Quill\n"),
    *(
        "The next question is from Ada. ",
        "The next question is, why? ",
        "thank ",
        "welcome to ",
        "Okay. ",
        "<p>",
        "&amp;",
    ),
    *(
        "Q1 2024 Earnings Call\n",
        "Operator: Next.\nQ: Why is that?\nA: Costs rose.\n",
        "Disclaimer\n",
        "Ada Quill Thanks. ",
        "Ada Quill - Aa ",
        "Ada Quill. Yes.\n",
        "Operator: Why did the paper margin fall so much?\nNora Halvorsen: Costs.\n",
        "Ada Quill: And --\nNora Halvorsen: No.\n",
        "Speaker: Why?\nAda Quill: No.\n",
        CALL,
    ),
]


def mutate_bytes(data, random):
    """Return `data` with up to eight random ranges deleted, duplicated, overwritten or inserted."""
    data = bytearray(data)
    for _ in range(random.randint(1, 8)):
        start = random.randrange(len(data) + 1)
        end = start + random.choice([0, 1, 1, 5, 40, 2000])
        data[start:end] = random.choice([b"", data[start:end] * 2, random.randbytes(2), random.choice(PIECES)])
    return bytes(data)


def build_repetitive_texts(unit, size):
    """Return texts with `unit` repeated to `size` characters: alone, in a header, in a question and in an answer."""
    run = unit * (size // len(unit))
    return [
        run,
        f"{run}\n{CALL}",
        f"{OPENING}Ada Quill: {run}\nNora Halvorsen: No.",
        f"{OPENING}Ada Quill: Why is that?\nNora Halvorsen: {run}",
    ]


def build_many_speaker_texts(size):
    """Return a list of one call, of about `size` characters, in which every turn has a new speaker."""
    names = ("".join("bcdfghjklm"[int(digit)] + "a" for digit in str(number)).title() for number in range(size // 50))
    return [OPENING + "".join(f"{name}n Quill: Why is that so?\nNora {name}: It is the cost.\n" for name in names)]
