"""Print every accuracy metric in the docs as Markdown tables: `python -m benchmarks.accuracy`."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from non_answer.non_answers import non_answers  # Gow's own code, from the package ling-features.
from sklearn.metrics import precision_recall_curve
from tokenizers import Tokenizer

from benchmarks.accuracy_asks import compute_ask_rows
from benchmarks.accuracy_scores import CachedModel, TfidfBaseline, read_answers, read_pairs
from benchmarks.harness import ROOT, print_table
from sidestep import sentences
from sidestep.evaluation.asks.matching import Sentence, is_same_evidence
from sidestep.evaluation.leaderboard import STATISTICS, rank_predictions
from sidestep.evaluation.predictions import GoldSet
from sidestep.records import NO_QUESTION, Label, Prior
from sidestep.reports.evaluation.captions import ASK_METRIC_TITLES
from sidestep.reports.formatting import format_bounds, format_decimal, format_points
from sidestep.scoring.encoder.manifest import TOKENIZER
from sidestep.scoring.loader import find_encoder_directory
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY
from sidestep.stats import metrics
from sidestep.stats.cluster_sampler import RESAMPLES, ClusterSampler
from sidestep.stats.metrics import compute_accuracy, encode_labels
from sidestep.stats.resampling import Resampler, bootstrap

EXTERNAL_SETS = ("evasionbench_people_120", "evasionbench_eva4b_156")
MACRO_F1 = {Prior.NATURAL: "macro_f1", Prior.BALANCED: "balanced_macro_f1"}
ACCURACY = {Prior.NATURAL: "accuracy", Prior.BALANCED: "balanced_accuracy"}


def format_interval(interval):
    return f"{format_points(interval.value)} ({format_bounds(interval)})"


def format_paired_test(gold, first, second, statistic, clusters=None):
    """Format `statistic` of `first` minus that of `second`, with its interval and two-sided p-value."""
    resampler = Resampler(gold, [first, second], clusters)
    difference = format_interval(resampler.compute_difference(0, 1, statistic))
    return f"{difference}, p = {resampler.compute_p_values(statistic)[0, 1]:.4f}"


def compute_label_rows(models, set_name, pairs, prior):
    """Yield the label metrics. Under the balanced `prior`, the set is also re-weighted to equal label frequencies."""
    gold = GoldSet.from_pairs(pairs)
    results = [model.get_predictions(set_name, pairs, prior) for model in models]
    board = rank_predictions(gold, results)
    statistic = STATISTICS[MACRO_F1[prior]]
    differences = [""] * len(results)
    if len(results) > 1:
        differences[0] = format_paired_test(
            gold.labels, results[0].labels, results[1].labels, statistic, gold.companies
        )
    for result, difference in zip(results, differences, strict=True):
        intervals = board[result.name].figures
        recalls = (format_interval(intervals[f"recall_{label}"]) for label in Label)
        yield (
            set_name,
            prior,
            result.name,
            format_interval(intervals[MACRO_F1[prior]]),
            format_interval(intervals[ACCURACY[prior]]),
            *recalls,
            difference,
        )


def compute_unweighted_rows(models, set_name, pairs):
    """Yield the metrics that `sidestep evaluate` prints for a set without re-weighting."""
    for prior in Prior:
        board = rank_predictions(
            GoldSet.from_pairs(pairs), [model.get_predictions(set_name, pairs, prior) for model in models]
        )
        for standing in (board[model.name] for model in models):
            intervals, calibration = standing.figures, standing.calibration
            errors = (format_decimal(calibration.ece), format_decimal(calibration.brier)) if calibration else ("", "")
            cells = (
                format_interval(intervals["macro_f1"]),
                format_interval(intervals["accuracy"]),
                format_points(standing.coverage),
            )
            yield set_name, prior, standing.name, *cells, format_decimal(intervals["weighted_kappa"].value), *errors


def compute_log_loss_rows(models, dev):
    """Yield each model's mean negative log probability of the gold label, over the pairs that it gives a label."""
    gold = GoldSet.from_pairs(dev)
    for model in models:
        probabilities = model.get_predictions("dev", dev, Prior.NATURAL).probabilities
        losses = -np.log(np.maximum(probabilities[np.arange(len(gold.labels)), gold.labels], 1e-15))
        has_loss = ~np.isnan(losses)
        if has_loss.any():
            amounts = np.column_stack([np.nan_to_num(losses), has_loss])
            sampler = ClusterSampler(np.tile([0, 1], (len(losses), 1)), 2, gold.companies, amounts)
            standard_error = np.nanstd(metrics.divide_or_nan(*sampler.sample_bootstrap(RESAMPLES)))
            yield model.name, has_loss.sum(), f"{np.nanmean(losses):.4f}", f"{standard_error:.4f}"


def compute_length_rows(model, dev, model_directory):
    gold = GoldSet.from_pairs(dev)
    tokenizer = Tokenizer.from_file(str(model_directory / TOKENIZER))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    texts = [" ".join(f"{pair.question} {pair.answer}".split()) for pair in gold.pairs]
    tokens = np.array([len(encoding) + 1 for encoding in tokenizer.encode_batch(texts)])  # One more separator.
    results = {prior: model.get_predictions("dev", dev, prior) for prior in Prior}
    for name, mask in {
        "up to 512": tokens <= 512,
        "over 512": tokens > 512,
        "over 1,024": tokens > 1024,
    }.items():
        gold_labels = np.where(mask, gold.labels, metrics.NO_LABEL)
        requested = [*((prior, MACRO_F1[prior]) for prior in Prior), (Prior.NATURAL, "accuracy")]
        intervals = (
            bootstrap(gold_labels, results[prior].labels, STATISTICS[metric], gold.companies)
            for prior, metric in requested
        )
        label_counts = " / ".join(map(str, np.bincount(gold.labels[mask], minlength=len(Label))))
        yield name, f"{mask.sum()} ({label_counts})", *map(format_interval, intervals)


def format_match_rate(verdicts, predicate):
    """Format the fraction of `verdicts` that satisfy `predicate`, with an interval clustered by company."""
    misses = np.array([not predicate(verdict) for verdict in verdicts], np.int8)
    return format_interval(
        bootstrap(np.zeros_like(misses), misses, compute_accuracy, [verdict.pair.ticker for verdict in verdicts])
    )


def is_same_sentence(sentence, pair, part):
    """Return whether `sentence` overlaps the labelled one by half of the shorter, since boundaries may differ."""
    text = pair.question if part == "ask" else pair.answer
    start, end = pair.extra[f"{part}_start"], pair.extra[f"{part}_end"]
    return bool(sentence) and is_same_evidence(
        Sentence.from_offsets(start, end, text), Sentence.from_text(sentence, text)
    )


def compute_explanation_rows(verdicts):
    questions = [verdict for verdict in verdicts if verdict.pair.extra["label"]]
    others = [verdict for verdict in verdicts if not verdict.pair.extra["label"]]
    for name, group in (("real questions skipped", questions), ("non-questions caught", others)):
        yield name, len(group), format_match_rate(group, lambda verdict: verdict.skipped == NO_QUESTION), ""

    if both := [verdict for verdict in questions if verdict.tactic and verdict.pair.extra["tactic"]]:
        ((most_frequent, _),) = Counter(verdict.pair.extra["tactic"] for verdict in both).most_common(1)
        model_rate = format_match_rate(both, lambda verdict: verdict.tactic == verdict.pair.extra["tactic"])
        baseline_rate = format_match_rate(both, lambda verdict: verdict.pair.extra["tactic"] == most_frequent)
        yield "tactic, where both say not direct", len(both), model_rate, f"always `{most_frequent}`: {baseline_rate}"

    baselines = {
        "ask": ("last sentence", lambda pair: sentences.split_sentences(pair.question)[-1]),
        "evidence": ("first sentence", lambda pair: sentences.split_sentences(pair.answer)[0]),
    }
    for part, (rule, predict) in baselines.items():
        marked = [
            verdict
            for verdict in questions
            if getattr(verdict, part) and verdict.pair.extra[f"{part}_start"] is not None
        ]
        evasive = [verdict for verdict in marked if verdict.pair.extra["label"] == Label.FULLY_EVASIVE]
        for name, group in ((f"`{part}` sentence", marked), (f"`{part}` sentence, fully evasive answers", evasive)):
            model_rate = format_match_rate(
                group, lambda verdict, part=part: is_same_sentence(getattr(verdict, part), verdict.pair, part)
            )
            baseline_rate = format_match_rate(
                group,
                lambda verdict, part=part, predict=predict: is_same_sentence(predict(verdict.pair), verdict.pair, part),
            )
            yield name, len(group), model_rate, f"{rule}: {baseline_rate}"


def compute_non_answer_rows(model, answers):
    """Yield metrics on Gow et al.'s test fold, at the threshold with the best F1 on their training fold."""
    probabilities = np.array([verdict.p_non_answer or 0 for verdict in model.get_verdicts("gow", answers)])
    gold_labels = np.array([pair.extra["non_answer"].lower() == "true" for pair in answers], np.int8)
    test = np.array([pair.extra["fold"] == "test" for pair in answers])
    precision, recall, thresholds = precision_recall_curve(gold_labels[~test], probabilities[~test])
    threshold = thresholds[np.nanargmax(metrics.divide_or_nan(precision * recall, precision + recall)[:-1])]
    model_labels = (probabilities[test] >= threshold).astype(np.int8)
    regex_labels = encode_labels(
        np.array(
            [bool(non_answers(sentences.split_sentences(answers[row].answer))) for row in np.flatnonzero(test)], int
        )
    )
    # Code 1, which marks a non-answer here, is the code of `intermediate`.
    statistics = [STATISTICS[f"{metric}_intermediate"] for metric in ("precision", "recall", "f1")]
    difference = format_paired_test(gold_labels[test], model_labels, regex_labels, statistics[-1])
    for name, predicted, comparison in (
        (f"`p_non_answer` at {threshold:.3f} or more", model_labels, difference),
        ("Gow et al.'s regular expressions", regex_labels, ""),
    ):
        yield (
            name,
            *(format_interval(bootstrap(gold_labels[test], predicted, statistic)) for statistic in statistics),
            comparison,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="bundled", help="as for `sidestep score`")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cache", type=Path, default=ROOT / ".accuracy_cache", help="where scores are kept")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth row, of the training set too")
    parser.add_argument("--no-word-model", action="store_true", help="omit the TF-IDF label baseline, which is slow")
    options = parser.parse_args()

    dev = read_pairs("labelled/dev.parquet")
    train_pairs = read_pairs("labelled/train.parquet")[:: options.every]
    tfidf = TfidfBaseline(train_pairs, dev)
    model = CachedModel.from_model(options.cache, options.model, options.device)
    baseline = CachedModel(options.cache, tfidf.name, tfidf.score, tfidf.prior, version=len(train_pairs))
    models = [model] if options.no_word_model else [model, baseline]
    sets = {"dev": dev} | {name: read_pairs(f"outside/{name}.csv") for name in EXTERNAL_SETS}
    sets = {name: pairs[:: options.every] for name, pairs in sets.items()}

    runs = [("dev", Prior.NATURAL), *((name, Prior.BALANCED) for name in sets)]
    print_table(
        "Labels",
        (
            "set",
            "prior and weighting",
            "model",
            "macro-F1",
            "accuracy",
            *(f"recall {label}" for label in Label),
            "lead",
        ),
        (row for name, prior in runs for row in compute_label_rows(models, name, sets[name], prior)),
    )
    print_table(
        "Each set as it is, not re-weighted",
        ("set", "prior", "model", "macro-F1", "accuracy", "coverage", "weighted kappa", "ECE", "Brier"),
        (row for name, pairs in sets.items() for row in compute_unweighted_rows(models, name, pairs)),
    )
    print_table(
        "Log loss on dev", ("model", "pairs", "log loss", "standard error"), compute_log_loss_rows(models, sets["dev"])
    )
    print_table(
        "Long pairs",
        ("tokens", "pairs", "macro-F1", "balanced macro-F1", "accuracy"),
        compute_length_rows(model, sets["dev"], find_encoder_directory(options.model) or BUNDLED_MODEL_DIRECTORY),
    )
    verdicts = model.get_verdicts("dev", sets["dev"])
    print_table(
        "Skips and explanations", ("figure", "pairs", "share", "a simple rule"), compute_explanation_rows(verdicts)
    )
    if any(verdict.asks for verdict in verdicts):
        ask_rows = (
            (
                ASK_METRIC_TITLES[metric],
                ask_count,
                format_interval(interval),
                f"{rule}: {format_interval(baseline_interval)}",
            )
            for metric, ask_count, interval, rule, baseline_interval in compute_ask_rows(verdicts, train_pairs)
        )
        print_table("Asks on dev", ("metric", "asks", "model", "baseline"), ask_rows)
    else:
        print(f"\n{model.name} gives no asks.")
    if any(verdict.p_non_answer for verdict in verdicts):
        answers = read_answers("outside/gow_non_answers.csv")[:: options.every]
        print_table(
            "Non-answers", ("method", "precision", "recall", "F1", "lead"), compute_non_answer_rows(model, answers)
        )


if __name__ == "__main__":
    main()
