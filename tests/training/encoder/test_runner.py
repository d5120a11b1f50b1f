import json
import shutil
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

import sidestep
from sidestep import tables
from sidestep.scoring.encoder.calibration import NATURAL_MIX
from sidestep.scoring.encoder.manifest import Manifest
from sidestep.training.encoder.recipe import EncoderRecipe
from sidestep.training.encoder.runner import run_recipe

V1_ENCODER = Path(__file__).parents[2] / "fixtures/v1/encoder"
SCHEDULE = {"epochs": 12, "learning_rate": 3e-3, "head_learning_rate": 1e-2, "batch": 16}
EXCHANGE = "Hello. What was churn in 3?", "Thanks. The churn moved the right way."


def create_recipe(base, **overrides):
    return EncoderRecipe.model_validate({"base": str(base), "fit": SCHEDULE, "device": "cpu"} | overrides)


def create_pooled_recipe(pretrained_directory, **overrides):
    settings = {"token_layers": 1, "dropout": 0.05, "fit": SCHEDULE | {"optimizer": "muon"}}
    return create_recipe(pretrained_directory / "student", **settings | overrides)


def compute_accuracies(model_directory, labels_path):
    """Return the accuracy of the labels, and that of the asks with all their fields."""
    label_matches, ask_matches = [], []
    for verdict in sidestep.load(model_directory, prior="balanced").score(tables.read_pairs(labels_path)):
        pair = verdict.pair
        (ask,) = pair.extra["asks"]
        evidence = pair.answer[ask["evidence_start"] :]
        expected = (pair.question[ask["start"] :], ask["status"], ask["topic"], ask["forward_looking"], evidence)
        actual = [(one.text, one.status, one.topic, one.forward_looking, one.evidence) for one in verdict.asks]
        label_matches.append(verdict.label == pair.extra["label"])
        ask_matches.append(actual == [expected])
    return sum(label_matches) / len(label_matches), sum(ask_matches) / len(ask_matches)


def write_without_asks(labels_path, path):
    tables.write_batches(tables.read_table(labels_path).select(["question", "answer", "label"]), path)
    return path


@pytest.fixture(scope="module")
def trained_directory(pretrained_directory, labels_path, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("runs") / "model"
    run_recipe(create_pooled_recipe(pretrained_directory), labels_path, output_directory)
    return output_directory


def test_a_pooled_model_learns_labels_and_asks(trained_directory, labels_path):
    assert min(compute_accuracies(trained_directory, labels_path)) > 0.9
    manifest = Manifest.read(trained_directory)
    assert (manifest.config.token_layers, manifest.window_size) == (1, 2048)
    assert manifest.name in (trained_directory / "README.md").read_text()
    assert [path.name for path in trained_directory.parent.iterdir()] == ["model"]


def test_balanced_labels_give_the_natural_prior(trained_directory):
    assert tuple(sidestep.load(trained_directory).calibration.prior) == NATURAL_MIX


def test_an_interrupted_run_resumes_to_the_same_weights(
    pretrained_directory, labels_path, trained_directory, tmp_path, monkeypatch, caplog
):
    steps, clip_gradients = iter(range(10)), torch.nn.utils.clip_grad_norm_

    def interrupt_after_ten_steps(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return clip_gradients(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(torch.nn.utils, "clip_grad_norm_", interrupt_after_ten_steps)
        run_recipe(create_pooled_recipe(pretrained_directory, checkpoint_seconds=0), labels_path, tmp_path / "model")
    assert not (tmp_path / "model").exists()
    run_recipe(create_pooled_recipe(pretrained_directory), labels_path, tmp_path / "model")
    assert "Resuming after step 10" in caplog.text
    assert (tmp_path / "model/model.onnx").read_bytes() == (trained_directory / "model.onnx").read_bytes()


def test_fine_tuning_without_asks_changes_labels_and_keeps_the_ask_heads(cli, trained_directory, labels_path, tmp_path):
    path = write_without_asks(labels_path, tmp_path / "stricter.csv")
    long_row = "Hello. What was capex?," + "The capex was 3 this quarter. " * 400 + ",direct\n"
    path.write_text(path.read_text().replace("intermediate", "Fully Evasive") + long_row)
    overrides = [f"--set=fit.{key}={value}" for key, value in (SCHEDULE | {"epochs": 5, "frozen_layers": 1}).items()]
    arguments = ("--data", path, "-o", tmp_path / "model", f"--set=base={trained_directory}", *overrides)
    assert cli("train", "finetune", *arguments).code == 0
    before, after = (sidestep.load(model).score_one(*EXCHANGE) for model in (trained_directory, tmp_path / "model"))
    assert (before.label, after.label) == ("intermediate", "fully_evasive")
    expected = ("What was churn in 3?", "customers", "The churn moved the right way.")
    assert [(ask.text, ask.topic, ask.evidence) for ask in after.asks] == [expected]


def test_fine_tuning_learns_corrected_asks_from_a_scored_csv(trained_directory, labels_path, tmp_path):
    path = tmp_path / "scores.csv"
    tables.write_batches(tables.read_table(labels_path).select(["question", "answer"]), tmp_path / "pairs.csv")
    sidestep.score(tmp_path / "pairs.csv", model=trained_directory).write(path)
    path.write_text(path.read_text().replace("customers", "competition"))
    run_recipe(create_recipe(trained_directory, fit=SCHEDULE | {"epochs": 6}), path, tmp_path / "model")
    assert sidestep.load(tmp_path / "model").score_one(*EXCHANGE).topic == "competition"


def test_a_version_1_model_gives_asks_only_if_trained_on_them(labels_path, tmp_path):
    path = write_without_asks(labels_path, tmp_path / "labels.csv")
    run_recipe(create_recipe(V1_ENCODER, fit=SCHEDULE | {"epochs": 4}), path, tmp_path / "without")
    verdict = sidestep.load(tmp_path / "without").score_one(*EXCHANGE)
    assert (verdict.label, verdict.ask_count) == ("intermediate", None)
    run_recipe(create_recipe(V1_ENCODER, fit=SCHEDULE | {"epochs": 4}), labels_path, tmp_path / "with")
    verdict = sidestep.load(tmp_path / "with").score_one(*EXCHANGE)
    assert [(ask.text, ask.status) for ask in verdict.asks] == [("What was churn in 3?", "partial")]


def test_students_learn_from_one_cached_teacher(pretrained_directory, labels_path, tmp_path, caplog):
    settings = {
        "teacher": {"base": str(pretrained_directory / "teacher"), "fit": SCHEDULE | {"epochs": 14}, "runs": 2},
        "distillation": {"label_trust": 0},
        "unlabelled": labels_path.name,
        "work": tmp_path / "work",
    }
    schedule = SCHEDULE | {"epochs": 10, "batch": None, "batch_tokens": 500, "optimizer": "muon"}
    recipe = create_recipe(pretrained_directory / "student", fit=schedule, reference=labels_path.name, **settings)
    run_recipe(recipe, labels_path, tmp_path / "first")
    label_accuracy, ask_accuracy = compute_accuracies(tmp_path / "first", labels_path)
    assert label_accuracy > 0.9 and ask_accuracy > 0.7
    assert sidestep.load(tmp_path / "first").reference.calls == 12
    assert "teacher, holdout" in (tmp_path / "first/README.md").read_text()

    caplog.clear()
    recipe = create_pooled_recipe(pretrained_directory, fit={"epochs": 0.1}, **settings)
    run_recipe(recipe, labels_path, tmp_path / "second")
    messages = caplog.text
    assert (messages.count("teacher: using"), messages.count("teacher-targets: using")) == (2, 1)
    assert "student: using" not in messages


def test_a_teacher_without_asks_keeps_the_students_ask_heads(
    pretrained_directory, trained_directory, labels_path, tmp_path
):
    path = write_without_asks(labels_path, tmp_path / "labels.csv")
    teacher = {"base": str(pretrained_directory / "teacher"), "fit": SCHEDULE | {"epochs": 2}, "constructed": 0}
    schedule = SCHEDULE | {"epochs": 1, "learning_rate": 3e-4}
    recipe = create_recipe(trained_directory, teacher=teacher, unlabelled=path.name, fit=schedule)
    run_recipe(recipe, path, tmp_path / "model")
    assert [ask.topic for ask in sidestep.load(tmp_path / "model").score_one(*EXCHANGE).asks] == ["customers"]


def test_stages_in_format_1_are_neither_read_nor_deleted(labels_path, tmp_path, caplog):
    checkpoint = tmp_path / "model.sidestep-work/training-0123456789abcdef.checkpoint"
    checkpoint.parent.mkdir()
    torch.save({"done": 3, "model": {}, "optimiser": {}}, checkpoint)
    run_recipe(create_recipe(V1_ENCODER, fit={"epochs": 0.1}), labels_path, tmp_path / "model")
    messages = caplog.text
    assert "format 1" in messages and "Resuming" not in messages
    assert list(checkpoint.parent.iterdir()) == [checkpoint]


def test_a_base_that_points_to_a_pickle_is_refused(pretrained_directory, labels_path, tmp_path):
    base = shutil.copytree(pretrained_directory / "student", tmp_path / "base")
    (base / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"weight": "weights.bin"}}))
    with pytest.raises(sidestep.SidestepError, match="never unpickles"):
        run_recipe(create_recipe(base), labels_path, tmp_path / "model")


def test_invalid_token_layers_are_refused(pretrained_directory, labels_path, tmp_path):
    with pytest.raises(sidestep.UsageError, match="between 1 and 2"):
        run_recipe(create_pooled_recipe(pretrained_directory, token_layers=3), labels_path, tmp_path / "model")
    with pytest.raises(sidestep.UsageError, match="was trained with 2"):
        run_recipe(create_recipe(V1_ENCODER, token_layers=1), labels_path, tmp_path / "model")


def test_an_existing_model_is_not_overwritten(labels_path, trained_directory):
    with pytest.raises(sidestep.UsageError, match="already exists"):
        run_recipe(create_recipe(V1_ENCODER), labels_path, trained_directory)
