"""A scorer that reads a causal model's label probabilities from one forward pass, without generating."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import numpy as np
import torch
from numpy.typing import NDArray

from sidestep.errors import SidestepError
from sidestep.llm.prompts import Prompt, warn_of_foreign_prompt
from sidestep.records import NO_QUESTION, Label, Pair, Prior, Verdict
from sidestep.scoring.causal import loader
from sidestep.scoring.causal.chat_template import ChatEncoder
from sidestep.scoring.causal.manifest import CausalManifest
from sidestep.scoring.causal.packing import Tokens, compute_final_logits
from sidestep.scoring.devices import get_torch_device
from sidestep.scoring.encoder.calibration import NATURAL_MIX, change_prior
from sidestep.scoring.hub import fetch_model
from sidestep.scoring.scorer import Scorer, ScorerOptions

MAX_TOKENS = 4096
_PRIORS = {Prior.NATURAL: NATURAL_MIX, Prior.BALANCED: (1 / 3, 1 / 3, 1 / 3)}
_DEFAULT_PROMPT = "paper"
_BATCH_TOKENS = {"cpu": 8192, "cuda": 24576, "mps": 8192}
_BATCH_ROWS = 64
_READ_AHEAD = {"cpu": 64, "cuda": 1024, "mps": 64}


class CausalScorer(Scorer):
    """Appends the reply prefix to each prompt, and reads each label's probability from the next-token logits."""

    supports_asks = False

    def __init__(self, model: str, options: ScorerOptions) -> None:
        self._device = get_torch_device(options.device)
        user_prompt = Prompt.load_annotator_prompt(options.prompt) if options.prompt else None
        if options.threads:
            torch.set_num_threads(options.threads)
        directory = fetch_model(model)
        manifest = CausalManifest.read_optional(directory)
        if not manifest:
            warn_of_foreign_prompt(model, options.prompt)
        training_prompt = Prompt(f"of {model}", manifest.prompt) if manifest else None
        prompt = user_prompt or training_prompt or Prompt.load_annotator_prompt(_DEFAULT_PROMPT)

        # Most CPUs emulate bfloat16, which is several times slower than float32.
        dtype = torch.float32 if self._device.type == "cpu" else "auto"
        self._model = loader.load_model(directory, self._device, dtype)
        limit = loader.get_context_length(self._model, MAX_TOKENS)
        self.chat_encoder = ChatEncoder(loader.load_tokenizer(directory), prompt, limit)

        if manifest:
            self.name = manifest.name + ("+balanced" if options.prior is Prior.BALANCED else "")
        else:
            self.name = f"{model}@{directory.name[:7]}" if directory.parent.name == "snapshots" else model
        self._target_prior = _PRIORS[options.prior]
        self._training_prior = manifest.prior if manifest else self._target_prior  # Unknown: no re-weighting.

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        for window in batched(pairs, _READ_AHEAD[self._device.type], strict=False):
            prompts = self.chat_encoder.encode_prompts(window)
            rows = [np.concatenate([prompt, self.chat_encoder.reply_prefix]) for prompt in prompts]
            yield from map(self._build_verdict, window, self._compute_probabilities(rows), strict=True)

    def _compute_probabilities(self, rows: Sequence[Tokens]) -> NDArray[np.float64]:
        """Return the next-token softmax of each of `rows`, restricted to the label tokens."""
        batches = list(_batch_by_length(rows, _BATCH_TOKENS[self._device.type]))
        label_token_ids = self.chat_encoder.label_token_ids
        try:
            with torch.inference_mode():
                logits = [
                    compute_final_logits(self._model, [rows[i] for i in batch], [1] * len(batch))[:, label_token_ids]
                    for batch in batches
                ]
        except torch.OutOfMemoryError as error:
            raise SidestepError(f"{self.name}: {self._device} ran out of memory.") from error
        probabilities = np.empty((len(rows), len(label_token_ids)))
        probabilities[np.concatenate(batches)] = torch.cat(logits).cpu().double().softmax(dim=1).numpy()
        return probabilities

    def _build_verdict(self, pair: Pair, probabilities: NDArray[np.float64]) -> Verdict:
        if not np.isfinite(probabilities).all():
            return Verdict.from_failure(pair, self.name, "the model's output is not a number")
        if probabilities.argmax() >= len(Label):
            return Verdict(pair, self.name, skipped=NO_QUESTION)
        weighted = change_prior(probabilities[: len(Label)], self._training_prior, self._target_prior)
        direct, intermediate, evasive = weighted.tolist()
        label = list(Label)[weighted.argmax()]
        return Verdict(pair, self.name, label, p_direct=direct, p_intermediate=intermediate, p_fully_evasive=evasive)


def _batch_by_length(rows: Sequence[Tokens], max_tokens: int) -> Iterator[list[int]]:
    """Yield batches of indexes into `rows`, shortest first, each of at most `max_tokens` tokens when padded."""
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        if len(batch) == _BATCH_ROWS or (len(batch) + 1) * len(rows[index]) > max_tokens:
            yield batch
            batch = []
        batch.append(index)
    yield batch
