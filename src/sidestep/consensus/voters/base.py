"""The interface of a voter: one model in one role, local or remote."""

from hashlib import blake2b
from typing import Protocol

from sidestep.llm.messages import Failure
from sidestep.llm.structured_output import DisputedLabels, Vote
from sidestep.records import Pair

QUEUED = Vote(failure=Failure.NOT_REQUESTED, detail="queued")


class Voter(Protocol):
    """Votes immediately, or queues the pair and returns `QUEUED`; that vote is stored after `flush_pending`."""

    model: str

    def get_stored_vote(self, pair: Pair, labels: DisputedLabels = ()) -> Vote | None:
        """Return the vote on `pair` and the disputed `labels` if it needs no new call, otherwise None."""

    async def request_vote(self, pair: Pair, labels: DisputedLabels = ()) -> Vote:
        """Return a vote that labels `pair` or, given two `labels`, chooses between them. Return `QUEUED` if queued."""

    async def flush_pending(self) -> bool:
        """Process all queued pairs. Return True if votes were stored since the previous flush."""


def compute_key(*parts: str) -> bytes:
    """Return the hash of `parts` as a reply store key. `parts` must be exactly the inputs that affect a reply."""
    hasher = blake2b(digest_size=16)
    for part in parts:
        encoded = part.encode(errors="surrogatepass")
        hasher.update(b"%d:%b" % (len(encoded), encoded))
    return hasher.digest()
