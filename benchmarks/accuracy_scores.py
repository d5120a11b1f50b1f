"""Loading the labelled sets, and caching each model's verdicts on them."""

import re
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import get_shared_directory
from sidestep import tables
from sidestep.console import track_progress
from sidestep.evaluation.predictions import GoldSet, ModelPredictions
from sidestep.records import Pair, Prior, Verdict
from sidestep.scoring.encoder.calibration import change_prior
from sidestep.scoring.loader import find_encoder_directory, load
from sidestep.stats.metrics import LABELS, NO_LABEL, encode_labels
from tests.verdict_reader import read_verdicts


def read_pairs(name):
    """Return the pairs of the file `name` in the shared data directory, with their labels in `extra`."""
    return list(tables.read_pairs(get_shared_directory() / "data" / name))


def read_answers(name):
    """Return the rows of the answer-only file `name` as pairs with an empty question."""
    rows = tables.read_table(get_shared_directory() / "data" / name).to_pylist()
    return [Pair("", row.pop("answer"), id=str(index), extra=row) for index, row in enumerate(rows)]


def hash_model_files(model):
    """Return a digest of an encoder's files, which covers its calibration; empty for any other kind of model."""
    if (directory := find_encoder_directory(model)) is None:
        return ""
    return sha256(b"".join(path.read_bytes() for path in sorted(directory.iterdir()) if path.is_file())).hexdigest()[:8]


class CachedModel:
    """A model whose verdicts are stored in `cache`. `label_prior` is the distribution that it assumes, if known.

    `version` is part of the cache key, for any change that affects the verdicts but not `name`.
    """

    def __init__(self, cache: Path, name, score, label_prior, version=""):
        self.name, self._score, self._label_prior = name, score, label_prior
        self._directory = cache / re.sub(r"[^\w.-]+", "-", f"{name}-{version}")

    @classmethod
    def from_model(cls, cache, model, device):
        scorer = load(model, device=device)

        def score(pairs, prior):
            return (scorer if prior is Prior.NATURAL else load(model, prior=prior, device=device)).score(pairs)

        calibration = getattr(scorer, "calibration", None)
        return cls(cache, scorer.name, score, getattr(calibration, "prior", None), hash_model_files(model))

    def get_verdicts(self, set_name, pairs, prior=Prior.NATURAL):
        path = self._directory / f"{set_name}-{len(pairs)}-{prior}.parquet"
        if not path.exists():
            tables.write_batches(
                tables.build_verdict_batches(track_progress(self._score(pairs, prior), set_name, len(pairs))), path
            )
        return [replace(verdict, pair=pair) for verdict, pair in zip(read_verdicts(path), pairs, strict=True)]

    def get_predictions(self, set_name, pairs, prior):
        """Return the predictions under `prior`. If `label_prior` is known, balanced ones need no second run."""
        gold = GoldSet.from_pairs(pairs)
        if prior is Prior.NATURAL or self._label_prior is None:
            return ModelPredictions.from_verdicts(gold, self.name, self.get_verdicts(set_name, pairs, prior))
        natural = self.get_predictions(set_name, pairs, Prior.NATURAL)
        probabilities = change_prior(natural.probabilities, self._label_prior, (1, 1, 1))
        labels = np.where(natural.labels == NO_LABEL, NO_LABEL, probabilities.argmax(axis=1)).astype(np.int8)
        return replace(natural, labels=labels, probabilities=probabilities)


class TfidfBaseline:
    """Logistic regression on TF-IDF unigrams and bigrams, vectorized separately for question and answer.

    It is trained on `train_pairs` and, like the bundled model, calibrated on the development set.
    """

    name = "TF-IDF with logistic regression"

    def __init__(self, train_pairs, dev):
        self._train_pairs = train_pairs
        self._dev = GoldSet.from_pairs(dev)
        self.prior = np.bincount(self._dev.labels) / len(self._dev.labels)

    def score(self, pairs, prior):
        predict_log_probabilities, calibrator = self._fitted
        for pair, probabilities in zip(
            pairs, calibrator.predict_proba(predict_log_probabilities(pairs)).tolist(), strict=True
        ):
            yield Verdict(pair, self.name, LABELS[np.argmax(probabilities)], None, *probabilities)

    @cached_property
    def _fitted(self):
        train = [pair for pair in self._train_pairs if pair.extra["label"]]
        vectorizers = {
            side: TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True) for side in ("question", "answer")
        }

        def extract_features(pairs, transform=TfidfVectorizer.transform):
            return hstack(
                [
                    transform(vectorizer, [getattr(pair, side) for pair in pairs])
                    for side, vectorizer in vectorizers.items()
                ]
            )

        model = LogisticRegression(alpha=0.25, max_iter=300)
        model.fit(
            extract_features(train, TfidfVectorizer.fit_transform), encode_labels(pair.extra["label"] for pair in train)
        )

        def predict_log_probabilities(pairs):
            return model.predict_log_proba(extract_features(pairs))

        return predict_log_probabilities, LogisticRegression().fit(
            predict_log_probabilities(self._dev.pairs), self._dev.labels
        )
