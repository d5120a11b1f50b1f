"""The ask metrics on the development set, computed by `sidestep.evaluation`, beside simple baselines."""

from dataclasses import replace

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sidestep import sentences
from sidestep.evaluation.leaderboard import rank_verdicts
from sidestep.evaluation.predictions import GoldSet
from sidestep.records import Ask, AskStatus, Label, Topic, Verdict

DETECTION_METRICS = ("precision", "recall", "f1")
BASELINE_RULES = {
    **dict.fromkeys(DETECTION_METRICS, "each sentence with a `?`, or else the last"),
    **dict.fromkeys(("status_accuracy", "status_macro_f1"), "always `answered`"),
    "topic_accuracy": "TF-IDF of the ask's sentence",
    "forward_looking_accuracy": "TF-IDF of the ask's sentence",
    "evidence_accuracy": "the answer's first sentence",
}


def fit_ask_classifier(train_pairs, field):
    """Return TF-IDF with logistic regression, fitted to predict `field` from the text of a training ask."""
    labelled = [(pair, ask) for pair in train_pairs for ask in pair.extra["asks"] or ()]
    classifier = make_pipeline(
        TfidfVectorizer(min_df=2, sublinear_tf=True), LogisticRegression(alpha=0.25, max_iter=300)
    )
    return classifier.fit(
        [pair.question[ask["start"] : ask["end"]] for pair, ask in labelled], [ask[field] for _, ask in labelled]
    )


def detect_asks_by_rule(pair):
    """Return a verdict whose asks are the sentences with a question mark, or else the last sentence."""
    question = sentences.split_sentences(pair.question)
    texts = [sentence for sentence in question if "?" in sentence] or question[-1:]
    return Verdict(pair, "rule", Label.DIRECT, asks=tuple(Ask(text, AskStatus.ANSWERED) for text in texts))


def predict_baseline_fields(verdicts, train_pairs):
    """Yield `verdicts` with the same ask sentences and baseline fields, so that both are graded on the same asks."""
    texts = [ask.text for verdict in verdicts for ask in verdict.asks]
    topics, forward_flags = (
        dict(zip(texts, fit_ask_classifier(train_pairs, field).predict(texts).tolist(), strict=True))
        for field in ("topic", "forward_looking")
    )
    for verdict in verdicts:
        evidence = next(iter(sentences.split_sentences(verdict.pair.answer)), None)
        asks = tuple(
            Ask(
                ask.text,
                AskStatus.ANSWERED,
                topic=Topic(topics[ask.text]),
                forward_looking=forward_flags[ask.text],
                evidence=evidence,
            )
            for ask in verdict.asks
        )
        yield replace(verdict, asks=asks)


def compute_ask_rows(verdicts, train_pairs):
    """Yield (metric, ask count, the model's interval, the baseline's rule, its interval) for each ask metric."""
    gold = GoldSet.from_pairs(verdict.pair for verdict in verdicts)
    verdicts_by_model = {
        "model": verdicts,
        "detection": map(detect_asks_by_rule, gold.pairs),
        "fields": predict_baseline_fields(verdicts, train_pairs),
    }
    board = rank_verdicts(gold, verdicts_by_model)
    grades = board["model"].asks
    counts = {"precision": grades.predicted_count, "recall": gold.ask_count, "f1": gold.ask_count}
    for metric, rule in BASELINE_RULES.items():
        baseline = board["detection" if metric in DETECTION_METRICS else "fields"].asks
        yield metric, counts.get(metric, grades.matched_count), grades.figures[metric], rule, baseline.figures[metric]
