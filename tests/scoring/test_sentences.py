import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.sentences import split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["Margin was 41.5%.", "Is that up?", "Yes!"],
        ["Mr. Oda runs the U.S. Retail unit at Brightwater Inc. Europe.", "It grew."],
        ['He said "no comment."', "Then he left."],
        ["Pumps, valves, etc. are all up.", "2031 looks good."],
        ["mr. oda says no.", "we agree."],
        ["A paragraph with no stop", "and the next"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(sentences):
    assert split_sentences((" " if sentences[0][-1] in '."' else "\n\n").join(sentences)) == sentences


@given(st.text(alphabet="aB .?!\n\"'U1\t"))
def test_sentences_are_verbatim_and_lose_nothing(text):
    sentences = split_sentences(text)
    assert all(sentence and sentence in text for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())
