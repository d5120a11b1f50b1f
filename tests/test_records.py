from sidestep.records import Label, Pair, Verdict, from_columns


def test_label_parsing_ignores_case_and_punctuation():
    assert [Label(text) for text in ("direct.", "**Fully Evasive**")] == [Label.DIRECT, Label.FULLY_EVASIVE]


def test_from_columns_matches_the_constructor():
    columns = {"question": ["Why?", "When?"], "answer": ["Mix.", "Soon."], "id": "ab", "extra": [{}, {"n": 1}]}
    pairs = from_columns(Pair, 2, columns)
    assert pairs == [Pair("Why?", "Mix.", "a"), Pair("When?", "Soon.", "b", extra={"n": 1})]
    verdicts = from_columns(Verdict, 2, {"pair": pairs, "model": "mm", "label": [Label.DIRECT, None]})
    assert verdicts == [Verdict(pairs[0], "m", Label.DIRECT), Verdict(pairs[1], "m")]
