import threading

import pytest

from sidestep.errors import SidestepError
from sidestep.records import Pair
from sidestep.web import scoring_queue
from sidestep.web.scoring_queue import QueueUnavailableError, ScoringQueue
from tests.verdicts import KeywordScorer


class BlockingScorer(KeywordScorer):
    """Blocks until `release` is set, records the order of its pairs, and raises on the question "boom"."""

    def __init__(self):
        super().__init__()
        self.release, self.order = threading.Event(), []

    def score(self, pairs):
        self.release.wait()
        for verdict in super().score(pairs):
            if verdict.pair.question == "boom":
                raise SidestepError("the model broke")
            self.order.append(verdict.pair.question)
            yield verdict


def make_pairs(*questions):
    return [Pair(question, "Yes.") for question in questions]


def test_jobs_are_scored_round_robin_and_keep_their_order():
    queue = ScoringQueue(scorer := BlockingScorer())
    long, short = queue.submit_pairs(make_pairs(*"abcd")), queue.submit_pairs(make_pairs("X"))
    scorer.release.set()
    assert [verdict.pair.question for verdict in long.future.result(10)] == list("abcd")
    assert [verdict.pair.question for verdict in short.future.result(10)] == ["X"]
    assert scorer.order == list("aXbcd")


def test_a_cancelled_job_is_not_scored():
    queue = ScoringQueue(scorer := BlockingScorer())
    queue.submit_pairs(make_pairs(*"abcd")).future.cancel()
    kept = queue.submit_pairs(make_pairs("X"))
    assert queue.backlog == 1
    scorer.release.set()
    kept.future.result(10)
    assert scorer.order == ["X"]


def test_an_error_fails_its_own_job_and_no_other():
    queue = ScoringQueue(scorer := BlockingScorer())
    failed, succeeded = queue.submit_pairs(make_pairs("a", "boom", "c")), queue.submit_pairs(make_pairs(*"XYZ"))
    scorer.release.set()
    assert len(succeeded.future.result(10)) == 3
    assert str(failed.future.exception(10)) == "the model broke"


def test_scorer_error_at_start_fails_waiting_jobs():
    class FailingScorer(KeywordScorer):
        def score(self, pairs):
            raise SidestepError("no key")

    assert str(ScoringQueue(FailingScorer()).submit_pairs(make_pairs("a")).future.exception(10)) == "no key"


def test_the_backlog_is_limited(monkeypatch):
    monkeypatch.setattr(scoring_queue, "MAX_WAITING_PAIRS", 3)
    queue = ScoringQueue(scorer := BlockingScorer())
    queue.submit_pairs(make_pairs("a", "b"))
    with pytest.raises(QueueUnavailableError):
        queue.submit_pairs(make_pairs("c", "d"))
    scorer.release.set()
