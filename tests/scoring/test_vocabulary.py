import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.scoring.tiny_models import VOCABULARY


def test_encoding_gives_the_layout_that_the_tokenizer_gives_a_pair():
    packed = VOCABULARY.encode([(["Hi.", "What's churn?"], ["It's 3.5%."])] * 2)
    expected = VOCABULARY.tokenizer.encode("Hi. What's churn?", "It's 3.5%.")
    assert packed.ids.tolist() == expected.ids * 2
    assert packed.token_bounds.tolist() == [0, len(expected), 2 * len(expected)]
    assert packed.sentence_indices.tolist() == [-1, 0, 1, -1, 0, -1] * 2


@given(st.lists(st.text(st.characters(exclude_categories=["Cc", "Cs"]) | st.sampled_from(" \n\t.$1a")), max_size=3))
def test_encoding_word_by_word_gives_the_tokens_of_the_whole_sentence(sentences):
    packed = VOCABULARY.encode([([], sentences)])
    sentence_of_token = np.repeat(packed.sentence_indices, packed.segment_lengths)
    for index, sentence in enumerate(sentences):
        expected = VOCABULARY.tokenizer.encode(sentence, add_special_tokens=False).ids
        assert packed.ids[sentence_of_token == index].tolist() == expected


def test_special_tokens_and_lone_surrogates_in_a_transcript_are_ordinary_text():
    packed = VOCABULARY.encode([(["[SEP] [CLS]"], ["half \ud83d a pair"])])
    assert packed.ids.tolist().count(VOCABULARY.tokenizer.token_to_id("[SEP]")) == 2


def test_unpunctuated_speech_is_split_into_segments_without_loss():
    packed = VOCABULARY.encode([([], ["word " * 300])])
    assert packed.segment_lengths.tolist() == [1, 1, 128, 128, 44, 1]
    assert (packed.question_counts.tolist(), packed.answer_counts.tolist()) == ([0], [3])
