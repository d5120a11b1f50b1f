import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.errors import SidestepError
from sidestep.transcripts import limits, pair_call
from sidestep.transcripts.documents import pdf as pdf_documents
from tests.transcripts.document_builders import build_docx, build_pdf
from tests.transcripts.fuzz import mutate_bytes
from tests.transcripts.layouts import LAYOUTS, annotate_turns, build_flowed_pdf, render_layout
from tests.transcripts.sample_call import ANSWER, CALL, OPENING, QUESTION, read_document_calls

SPANISH = "Operador: Buenos días y bienvenidos a la conferencia de resultados del segundo trimestre de la empresa.\n"
SPANISH += (
    "Nora Halvorsen: Gracias. Los ingresos crecieron un cuatro por ciento en el trimestre que termina en junio.\n"
)
UNLABELLED = f"Our next question comes from Ada Quill with Northgale. Please go ahead. {QUESTION} {ANSWER} "
ENCRYPTION_TRAILER = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>/ID[<00><00>]/Root" % (
    b"11" * 32,
    b"22" * 32,
)


def build_zip(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


INVALID_DOCUMENTS = {
    "probably scanned": build_pdf([[], [(50, 50, "2")]]),
    "encrypted": build_flowed_pdf(CALL).replace(b"/Root", ENCRYPTION_TRAILER),
    "PDF is damaged": b"%PDF-1.7\nnothing",
    "not a valid DOCX document": build_zip("notes.txt", "nothing"),
    "old or encrypted Office": b"\xd0\xcf\x11\xe0" + bytes(100),
    "it is empty": b" \n",
    "no speakers were found": f"{QUESTION} {ANSWER}\n" * 9,
    "has no speaker labels": OPENING + "Nora Halvorsen: " + UNLABELLED * 3,
    "labels are misplaced": OPENING + "Ada Quill: And what was the\nNora Halvorsen: margin? It was 31%.\n" * 9,
    "not in English": SPANISH * 3,
    "only supported language": "大家好，欢迎参加第二季度业绩电话会议。" * 40,
    "JSON is damaged": '{"transcript": "Operator: Wel',
    "XML is malformed": '<?xml version="1.0"?><Event><Body>Operator',
    "nests deeper than the limit": '{"a":' * 60 + "1" + "}" * 60,
    "is a recording": b"\xff\xfb\x90\x64" + bytes(range(256)),
    "Transcribe it": b"\0\0\0\x20ftypM4A " + bytes(100),
    "binary file": bytes(range(128, 256)) + bytes(range(128)),
    "a press release": "Larkfield Mills today announced results.\nContact: Nora Halvorsen\nSource: Larkfield Mills",
    "an SEC filing": "SECURITIES AND EXCHANGE COMMISSION\nFORM 10-Q\nLarkfield Mills",
    "error response.*25 requests": {"Information": "This key has used its 25 requests for today."},
    "error response.*Bad key": {"status": 401, "error": {"message": "Bad key"}},
    "60,000 lines that average": "Ada Quill: Why?\n" * 60_001,
    "no speech in English": "a b c d e f g h i j k l m\n" * 50_000,
    "Sidestep report": f'<html><head><meta name="generator" content="Sidestep"></head><pre>{CALL}</pre>',
    "report, not a transcript": f'<html><span class="brand"><svg></svg>Sidestep</span><pre>{CALL}</pre>',
    "was made from": build_flowed_pdf(f"Declining to answer is often proper, and is not deception.\n{CALL}"),
    "introduce no analysts": f">> {QUESTION}\n>> {ANSWER}\n" * 3,
    "JSON nests deeper": "[" * 100_000,
}


@pytest.mark.parametrize("cause", INVALID_DOCUMENTS)
def test_error_names_file_and_cause(cause):
    with pytest.raises(SidestepError, match=rf"^fiction.txt: .*{cause}"):
        read_document_calls(INVALID_DOCUMENTS[cause])


def test_size_and_page_limits_are_enforced(monkeypatch):
    document = build_docx(["Nothing."] * 500)
    monkeypatch.setattr(limits, "MAX_BYTES", len(document) + 1)
    monkeypatch.setattr(pdf_documents, "MAX_PAGES", 1)
    for oversized in (document, "a" * (len(document) + 2), build_pdf([[], []])):
        with pytest.raises(SidestepError, match="over the limit"):
            read_document_calls(oversized)


def is_read_or_rejected(data):
    try:
        return all(pair.question for call in read_document_calls(data) for pair in pair_call(call))
    except SidestepError as error:
        return str(error).startswith("fiction.txt: ")


trees = st.recursive(
    st.none() | st.floats() | st.sampled_from([CALL, QUESTION, "Ada Quill", "", 1]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["speaker", "speakers", "text", "name", "date", "title", "start", "qa"]), inner, max_size=4
        )
    ),
)


@given(st.binary(max_size=200) | st.text(max_size=200).map(str.encode) | st.lists(trees, max_size=3))
def test_arbitrary_input_is_read_or_rejected(data):
    assert is_read_or_rejected(data)


@given(st.sampled_from(LAYOUTS), st.randoms(use_true_random=True))
def test_corrupted_transcript_is_read_or_rejected(example_transcript, layout, random):
    assert is_read_or_rejected(mutate_bytes(render_layout(layout, annotate_turns(example_transcript)[:12]), random))
