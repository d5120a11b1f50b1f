"""The stemmed content words of an ask, for comparing two asks."""

import re

_STEM_LENGTH = 6
_WORD = re.compile(r"[^\W\d_]{3,}|[^\W\d_]+\d\w*|\d+(?:\.\d+)?")
# Function words, and the words of any spoken question about results. Words under three letters are never terms.
_STOP_WORDS = frozenset(
    """
    about across actually after again all already also and another any anything are around ask asking assume back
    basically because been before being between bit both but can clarify color come comes coming comment commentary
    could couple curious did didn does doesn doing don down each elaborate even expect expected expecting expectation
    expectations fair far feel first follow for forward from further get gets getting give given going good got great
    guess guys had has have help helpful here how into isn its just kind know last let like likely little look looking
    looks lot make many may maybe mean mentioned might more most much need next not now okay one only other our out over
    overall perhaps please point provide put quarter quarters question questions quick really right said say saying
    second see seeing seen sense should side some something sorry sort still sure take talk talked talking tell terms
    than thank thanks that the their them then there these they thing things think thinking this those though thought
    thoughts through time too trying two understand versus very want wanted was way well were what when where whether
    which while who why will with wonder wondering would yeah year years yes you your
    """.split()  # noqa: SIM905
)


def extract_terms(text: str) -> frozenset[str]:
    """Return the numbers and content words of `text`, lowercased, without a final `s`, truncated to `_STEM_LENGTH`."""
    words = (word for word in _WORD.findall(text.lower()) if word not in _STOP_WORDS)
    return frozenset(word.removesuffix("s")[:_STEM_LENGTH] for word in words)
