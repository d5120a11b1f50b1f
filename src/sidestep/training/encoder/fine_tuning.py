"""Training on labels without a teacher."""

from collections.abc import Sequence

import numpy as np

from sidestep.scoring.encoder.packed import Packed
from sidestep.scoring.encoder.torch_runner import TorchRunner
from sidestep.scoring.encoder.windows import condense_pairs
from sidestep.training.encoder.batching import plan_batches
from sidestep.training.encoder.examples import Example
from sidestep.training.encoder.recipe import EncoderRecipe
from sidestep.training.encoder.stage_cache import StageCache
from sidestep.training.encoder.targets import ASK_COLUMNS, Targets, build_label_targets
from sidestep.training.encoder.tokenization import tokenize_examples
from sidestep.training.encoder.trainable_model import TrainableModel
from sidestep.training.encoder.training_loop import TrainingJob


def build_fine_tuning_job(
    model: TrainableModel, examples: Sequence[Example], recipe: EncoderRecipe, cache: StageCache
) -> TrainingJob:
    """Return the job that fine-tunes `model` on `examples`, as `recipe` specifies.

    For outputs without a label, a previously exported `model` is trained on its own predictions, stored in `cache`.
    """
    packed = condense_pairs(tokenize_examples(examples, model.tokenizer), TorchRunner(model), model.window_size)
    indices = np.arange(len(packed))
    defaults = predict_cached_targets("base-targets", model, packed, cache) if model.is_exported else None
    if defaults and not model.supports_asks:
        defaults.sentence[:, ASK_COLUMNS] = defaults.links[:] = 0
    batches = plan_batches(lambda _: indices, packed.token_counts, recipe.fit, recipe.seed)
    return TrainingJob(packed, build_label_targets(examples, packed, defaults), batches, recipe.fit, recipe.seed)


def predict_cached_targets(name: str, model: TrainableModel, packed: Packed, cache: StageCache) -> Targets:
    """Return `model`'s soft targets for the pairs of `packed` that have a question and fit its window.

    They are stored in `cache` under `name`: GPU results are not bitwise reproducible, and the targets are part of the
    checkpoint key that a resumed run looks up.
    """
    indices = np.flatnonzero((packed.token_counts <= model.window_size) & (packed.question_counts > 0))
    inputs = (model.state_dict(), packed)
    return Targets(**cache.get_or_compute(name, inputs, lambda _: model.predict_targets(packed, indices)._asdict()))
