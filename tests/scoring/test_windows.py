import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sidestep.scoring.encoder.architecture import Logits
from sidestep.scoring.encoder.packed import Packed
from sidestep.scoring.encoder.vocabulary import MAX_SEGMENT_TOKENS
from sidestep.scoring.encoder.windows import condense_pairs

WINDOW_SIZE = 1024
segment_lengths = st.lists(st.integers(1, MAX_SEGMENT_TOKENS), min_size=1, max_size=120)


@given(segment_lengths, segment_lengths, st.data())
def test_condensing_scores_every_segment_and_keeps_the_best(question, answer, data):
    lengths = np.array([1, *question, 1, *answer, 1])
    indices = np.arange(len(lengths))
    packed = Packed(np.repeat(indices, lengths), lengths, indices, np.array([len(question)]), np.array([len(answer)]))
    best = [data.draw(st.integers(1, len(question))), data.draw(st.integers(len(question) + 2, len(lengths) - 2))]
    submitted = []

    class Runner:
        def submit(self, parts):
            submitted.append(parts)
            return lambda: Logits(None, np.isin(parts.sentence_indices, best).astype(float)[:, None], None)

    fitted = condense_pairs(packed, Runner(), WINDOW_SIZE)
    scored = Packed.concatenate([*submitted, fitted])
    assert scored.token_counts.max() <= WINDOW_SIZE
    assert set(best) <= set(fitted.ids)
    assert set(scored.ids) >= set(indices) - {len(question) + 1}
    assert (np.diff(fitted.sentence_indices[fitted.answer_starts[0] :]) > 0).all()
    assert len(scored.ids) <= 6 * len(packed.ids)
    assert (fitted is packed) == (len(packed.ids) <= WINDOW_SIZE)
