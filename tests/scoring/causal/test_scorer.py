import json
import shutil
from itertools import count

import pytest

torch = pytest.importorskip("torch")

from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from sidestep.errors import SidestepError, UsageError
from sidestep.llm.prompts import Prompt
from sidestep.records import NO_QUESTION, Label, Pair
from sidestep.scoring import load
from sidestep.scoring.causal.manifest import CausalManifest
from sidestep.scoring.encoder.calibration import NATURAL_MIX
from tests.tiny_causal import make_model, make_pairs


@pytest.fixture(scope="module")
def read_only_model(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def model_directory(read_only_model, tmp_path):
    return shutil.copytree(read_only_model, tmp_path / "model")


def update_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def write_manifest(model_directory, **changes):
    fields = {"name": "m", "prompt": "{{question}} {{answer}}", "fingerprint": "", "pairs": 3, "losses": [1.0]}
    CausalManifest(**fields | {"prior": (1 / 3, 1 / 3, 1 / 3)} | changes).write_json(model_directory)
    return model_directory


@pytest.mark.parametrize("architecture", ["qwen3", "llama", "gpt2"])
def test_probabilities_are_the_models_own_at_the_label(tmp_path, architecture):
    model_directory = make_model(tmp_path, architecture)
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(model_directory),
        AutoTokenizer.from_pretrained(model_directory),
    )
    label_token_ids = [tokenizer.encode(label)[0] for label in Label]
    pairs = make_pairs(70)
    verdicts = list(load(model_directory).score(pairs))
    assert [verdict.pair for verdict in verdicts] == pairs
    for verdict in verdicts[::9]:
        message = Prompt.load_annotator_prompt("paper").render_pair(verdict.pair)
        text = f'<|im_start|>user\n{message}<|im_end|>\n<|im_start|>assistant\n```json\n{{"label": "'
        expected = model(torch.tensor([tokenizer.encode(text)])).logits[0, -1, label_token_ids].softmax(0)
        assert verdict.probabilities == pytest.approx(expected.tolist(), abs=1e-5)
        assert verdict.label == list(Label)[expected.argmax()]


def test_read_ahead_is_bounded(read_only_model):
    endless = (Pair("Why?", str(n)) for n in count())
    assert next(load(read_only_model).score(endless)).pair.answer == "0"
    assert int(next(endless).answer) <= 64


@pytest.mark.parametrize("answer", ["", "word " * 200_000, "\ud800", "數" * 5000], ids=range(4))
def test_any_text_gets_a_label(read_only_model, answer):
    assert load(read_only_model).score_one("", answer).label in list(Label)


def test_a_trained_model_is_reweighted_from_its_own_prior_and_another_is_not(model_directory):
    def compute_odds(prior):
        verdict = load(model_directory, prior=prior).score_one("Why?", "Mix.")
        return verdict.p_direct / verdict.p_fully_evasive

    assert compute_odds("natural") == pytest.approx(compute_odds("balanced"))
    write_manifest(model_directory)
    assert compute_odds("natural") / compute_odds("balanced") == pytest.approx(NATURAL_MIX[0] / NATURAL_MIX[2])


def test_a_prompt_that_offers_no_question_can_skip_a_pair(model_directory):
    scorer = load(model_directory, prompt="rubric")
    no_question = scorer.chat_encoder.label_token_ids[3]
    scorer._model.lm_head.register_forward_hook(
        lambda _, __, logits: logits.index_fill(2, torch.tensor(no_question), 9)
    )
    verdict = scorer.score_one("Thanks.", "Thank you.")
    assert (verdict.label, verdict.skipped, verdict.failed) == (None, NO_QUESTION, False)


def test_nan_output_is_a_failure(model_directory):
    stored = load_file(model_directory / "model.safetensors")
    save_file(stored | {"model.norm.weight": torch.full((32,), torch.nan)}, model_directory / "model.safetensors")
    verdict = load(model_directory).score_one("Why?", "Mix.")
    assert verdict.failed
    assert verdict.label is None


@pytest.mark.parametrize("pointer", ["none", "index", "config"])
def test_a_pickle_is_never_opened(model_directory, pointer, monkeypatch):
    stored = load_file(model_directory / "model.safetensors")
    torch.save(stored, model_directory / "pytorch_model.bin")
    if pointer == "config":
        update_json(model_directory / "config.json", transformers_weights="pytorch_model.bin")
    else:
        (model_directory / "model.safetensors").unlink()
    if pointer == "index":
        index = {"metadata": {}, "weight_map": dict.fromkeys(stored, "pytorch_model.bin")}
        (model_directory / "model.safetensors.index.json").write_text(json.dumps(index))
    monkeypatch.delattr(torch, "load")
    with pytest.raises(SidestepError, match="never unpickles"):
        load(model_directory)


def test_a_models_own_code_is_never_run(model_directory, tmp_path):
    (model_directory / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    update_json(model_directory / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(SidestepError, match="never runs a model's code"):
        load(model_directory)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("corrupt_model", "message"),
    [
        (
            lambda model_directory: (model_directory / "model.safetensors").write_bytes(b"half"),
            "cannot be loaded as a causal",
        ),
        (
            lambda model_directory: update_json(model_directory / "config.json", tie_word_embeddings=False),
            "lacks 1 of its weights",
        ),
        (
            lambda model_directory: update_json(model_directory / "config.json", architectures=["BertModel"]),
            "it is a BertModel",
        ),
        (lambda model_directory: (model_directory / "tokenizer.json").write_text("{"), "tokenizer cannot be loaded"),
        (lambda model_directory: (model_directory / "sidestep.json").write_text("["), "is damaged"),
        (lambda model_directory: write_manifest(model_directory, format=2), "newer Sidestep"),
    ],
)
def test_corrupt_model_raises_with_the_cause(model_directory, corrupt_model, message):
    corrupt_model(model_directory)
    with pytest.raises(SidestepError, match=message):
        load(model_directory)


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_invalid_or_unavailable_device_raises_usage_error(read_only_model, device):
    with pytest.raises(UsageError, match="device"):
        load(read_only_model, device=device)
