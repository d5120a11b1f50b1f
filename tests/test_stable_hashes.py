"""Hashes that must never change. Release 0.1.0 (commit 37468a9) produced every expected value.

A changed prompt or reply key makes users pay again for stored replies. A changed id or draw breaks joins with their
files, and the reproduction of their samples. Fix the code, not the expected value.
"""

import sqlite3
from contextlib import closing
from hashlib import blake2b, sha256
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import sidestep
from tests.comparison import run_for_rows
from tests.providers.fixtures import providers

__all__ = ["providers"]

ROOT = Path(__file__).parent.parent
FIXTURE_DIRECTORY = ROOT / "tests" / "fixtures" / "v1"
LABELLED = ROOT / "examples" / "labelled.csv"
QUESTION, ANSWER = "How is plant 1 doing in Zürich <b>now</b>?", "Fine. [direct intermediate direct]"


def hash_text(text):
    return sha256(text.encode()).hexdigest()[:16]


@pytest.fixture
def annotate_one_pair(cli, providers, tmp_path):
    """Annotate one pair with the given options, and return the sorted keys in the reply store."""

    def annotate(*options):
        sidestep.extract([(QUESTION, ANSWER)]).write(tmp_path / "pair.jsonl")
        run_for_rows(cli, "annotate", tmp_path / "pair.jsonl", "--store", tmp_path / "store.sqlite", *options)
        with closing(sqlite3.connect(tmp_path / "store.sqlite")) as connection:
            return [key.hex() for (key,) in connection.execute("SELECT key FROM calls ORDER BY key")]

    return annotate


@pytest.mark.parametrize(("prompt", "expected"), [("rubric", "15f07046b07b4e39"), ("paper", "84397af917102a18")])
def test_scorer_prompt_text(providers, prompt, expected):
    sidestep.load(providers.format_model_spec("fiction"), prompt=prompt).score_one(QUESTION, ANSWER)
    assert hash_text(providers.requests[0].prompt) == expected


@pytest.mark.parametrize(
    ("prompt", "expected_prompts", "expected_keys"),
    [
        (
            "rubric",
            ["15f07046b07b4e39", "3ada737c3a49ce3d"],
            [
                "2eec99ae86a1f3f397d6cd370b44ee82",
                "4beea95b0387e0b33e249d91f4bdd6bd",
                "52ae9d1b16d277c0c1f8a8e5aaab0a0e",
                "c271c7942378d7aa2487642295ef1a24",
                "e8302dd5ceed64a3030493ace5df30cb",
            ],
        ),
        (
            "paper",
            ["127d97e57d52bc0f", "84397af917102a18"],
            [
                "161037e591ec664b54f6e16e26bf1200",
                "262b9f2dc82d58a92771ce2d0059e692",
                "69110fa747180dce8c59e448025f7789",
                "6f453462546543f31592af0f2b23f8ad",
                "e5f2dcea95bf613f38207f3100972cfc",
            ],
        ),
    ],
)
def test_panel_prompt_texts_and_reply_keys(annotate_one_pair, providers, prompt, expected_prompts, expected_keys):
    """The panel has all three providers, `temperature` and `thinking`; the pair is disputed, so the judges vote."""
    panel = FIXTURE_DIRECTORY / "annotation" / "panel.toml"
    keys = annotate_one_pair("--panel", panel, "--prompt", prompt, "--judge-prompt", prompt)
    assert sorted({hash_text(request.prompt) for request in providers.requests}) == expected_prompts
    assert keys == expected_keys


def test_reply_keys_of_a_repeated_server_model(annotate_one_pair, providers, tmp_path):
    """The mock server's port is part of the key, so the expected keys come from a frozen copy of the formula."""

    def compute_key(*parts):
        return blake2b(b"".join(b"%d:%b" % (len(part), part) for part in map(str.encode, parts)), digest_size=16)

    model, template = providers.format_model_spec("fiction"), "Q: {{question}}\nA: {{answer}}"
    (tmp_path / "prompt.txt").write_text(template)
    keys = annotate_one_pair("--annotator", model, "--annotator", model, "--prompt", tmp_path / "prompt.txt")
    identities = [compute_key(model, "{}", template, repeat_index).hexdigest() for repeat_index in "01"]
    assert keys == sorted(compute_key(identity, QUESTION, ANSWER).hexdigest() for identity in identities)


def test_ids_of_pairs_without_a_call():
    assert sidestep.Pair(QUESTION, ANSWER).id == "62d1b016df2afc61d13a"
    assert [pair.id for pair in sidestep.extract([(QUESTION, ANSWER)] * 2)] == [
        "c67459be91b7fc7fcd50",
        "bfa9aac5f9715119f33a",
    ]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (FIXTURE_DIRECTORY / "inputs" / "quillmere-q3.txt", ["4f07886823bcb21c", "933e1012b347d5a70a54"]),
        (ROOT / "examples" / "capital_iq.csv", ["500000-20000", "25d6dd4d178174b2d56d"]),
    ],
    ids=["transcript", "capital_iq"],
)
def test_call_id_and_pair_id(path, expected):
    pair = sidestep.extract(path)[0]
    assert [pair.call_id, pair.id] == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--sample 4", "vrlx-4 crmd-2 crmd-4 plfn-1"),
        ("--sample 4 --seed 7", "oskb-2 vrlx-1 vrlx-2 zntr-3"),
        ("--sample 0.1", "tndw-1 oskb-2 vrlx-4 crmd-2 crmd-4 plfn-1"),
        ("--shard 2/6", "hblt-1 hblt-5 hblt-6 tndw-1 tndw-3 tndw-5 oskb-1 oskb-4 vrlx-2 plfn-1 zntr-6"),
    ],
)
def test_sample_and_shard_draws(cli, options, expected):
    assert " ".join(row["id"] for row in run_for_rows(cli, "extract", LABELLED, *options.split())) == expected


@pytest.mark.parametrize(
    ("seed", "expected"),
    [
        (42, ["hblt-2 vrlx-5 vrlx-4", "crmd-1 tndw-3 tndw-5", "quvl-6 quvl-4 quvl-5"]),
        (7, ["vrlx-4 vrlx-5 quvl-6", "zntr-2 tndw-1 crmd-3", "oskb-3 oskb-2 oskb-5"]),
    ],
)
def test_split_draws(cli, tmp_path, seed, expected):
    result = cli("split", LABELLED, "-o", tmp_path, "--stage1", 3, "--stage2", 3, "--gold", 3, "--seed", seed)
    assert result.code == 0, result.err
    tables = [pq.read_table(tmp_path / f"{name}.parquet") for name in ("stage1", "stage2", "gold")]
    assert [" ".join(table["id"].to_pylist()) for table in tables] == expected
