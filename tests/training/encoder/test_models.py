import pytest

torch = pytest.importorskip("torch")

import numpy as np
import transformers

from sidestep.scoring.encoder.batch import Batch
from sidestep.training.encoder.base_models import load_student, load_teacher
from sidestep.training.encoder.examples import Example
from sidestep.training.encoder.losses import compute_loss, compute_soft_targets
from sidestep.training.encoder.optimizers import orthogonalize_matrices
from sidestep.training.encoder.teacher import TeacherNetwork
from sidestep.training.encoder.tokenization import tokenize_examples

EXAMPLES = [
    Example("Hello. What was churn in 3?", "Thanks. The churn moved the right way. We do not disclose capex."),
    Example("What was capex?", "Sure."),
]


def create_batch(model):
    packed = tokenize_examples(EXAMPLES, model.tokenizer)
    return Batch.from_packed(packed, torch.device("cpu")), packed.token_counts.tolist()


@torch.no_grad()
def test_the_teacher_matches_transformers(pretrained_directory):
    config = transformers.AutoConfig.from_pretrained(pretrained_directory / "teacher")
    reference = transformers.AutoModel.from_config(config).eval()
    for parameter in reference.parameters():  # Large weights make the output sensitive to positions and to the window.
        parameter.normal_(0, 0.4)
    batch, lengths = create_batch(load_teacher(str(pretrained_directory / "teacher")))
    assert max(lengths) > config.local_attention
    expected = torch.cat([reference(ids[None]).last_hidden_state[0] for ids in batch.ids.split(lengths)])
    torch.testing.assert_close(TeacherNetwork(reference).encode(batch), expected, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_a_student_without_pooling_matches_transformers(pretrained_directory):
    student, _ = load_student(str(pretrained_directory / "student"), None)
    reference = transformers.AutoModel.from_pretrained(pretrained_directory / "student")
    batch, lengths = create_batch(student)
    inputs = zip(batch.ids.split(lengths), batch.types.split(lengths), strict=True)
    expected = [reference(ids[None], token_type_ids=types[None]).last_hidden_state[0] for ids, types in inputs]
    *_, (hidden, _) = student.network.iter_hidden_states(batch)
    torch.testing.assert_close(hidden, torch.cat(expected), atol=1e-4, rtol=1e-4)
    assert len(student.network.positions.weight.unique(dim=0)) == 2048


def test_dropout_applies_only_in_training_mode(pretrained_directory):
    student, _ = load_student(str(pretrained_directory / "student"), 1)
    batch, _ = create_batch(student)
    expected, names = student(batch).pair, list(student.state_dict())
    student.add_dropout(0.5)
    assert list(student.state_dict()) == names
    assert torch.equal(student(batch).pair, expected)
    assert not torch.equal(student.train()(batch).pair, expected)


def test_a_models_own_soft_targets_minimize_its_loss(pretrained_directory):
    student, _ = load_student(str(pretrained_directory / "student"), 1)
    batch, _ = create_batch(student)
    logits = student(batch)
    with torch.no_grad():
        targets = compute_soft_targets(logits, batch)
    for gradient in torch.autograd.grad(compute_loss(logits, batch, targets), logits):
        assert gradient.abs().max() < 1e-6


@pytest.mark.parametrize("shape", [(3, 8, 32), (3, 32, 8)])
def test_orthogonalization_moves_singular_values_close_to_1(shape):
    matrices = torch.from_numpy(np.random.default_rng(0).normal(0, 5, shape))
    result = orthogonalize_matrices(matrices)
    assert result.shape == shape
    assert (torch.linalg.svdvals(result) - 1).abs().max() < 0.35
