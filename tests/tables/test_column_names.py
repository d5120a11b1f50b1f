from hypothesis import given
from hypothesis import strategies as st

from sidestep import tables
from sidestep.tables.column_names import deduplicate_names


def test_find_column_prefers_earlier_names_and_exact_ones():
    assert tables.find_column(["Reply", "ANSWER text"], "answer_text", "reply") == "ANSWER text"
    assert tables.find_column(["Label", "label"], "label") == "label"
    assert tables.find_column(["?"], "!") is None


@given(st.lists(st.text("aA_2", min_size=1, max_size=6), max_size=12), st.sampled_from([None, 4]))
def test_deduplicated_names_differ_in_more_than_case(names, max_length):
    unique_names = deduplicate_names(names, max_length=max_length)
    assert len({name.lower() for name in unique_names}) == len(names)
    assert all(len(name) <= (max_length or 99) for name in unique_names)
