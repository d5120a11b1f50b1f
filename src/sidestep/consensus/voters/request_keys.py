"""A remote voter's reply store keys, including those of settings that produce the same request."""

from collections.abc import Iterator
from functools import cached_property

from sidestep.consensus.voters.base import compute_key
from sidestep.consensus.voters.reply_store import ReplyStore, StoredRequest
from sidestep.llm.client import ModelClient
from sidestep.llm.structured_output import DisputedLabels
from sidestep.records import Pair

_COMMON_TEMPERATURES = (None, 0.01, *(step / 20 for step in range(41)))


class RequestKeys:
    """Finds one voter's stored requests.

    A key is a hash that covers the configured `temperature`, even if the model does not receive it. The requests of
    such a model are therefore also looked up under no temperature and under `_COMMON_TEMPERATURES`.
    """

    def __init__(self, client: ModelClient, template: str, repeat_index: int, store: ReplyStore) -> None:
        self._client = client
        self._template = template
        self._repeat_index = repeat_index
        self._store = store
        self.voter_id = self._compute_voter_id(client.settings.temperature)
        self.matched_voter_ids = {self.voter_id}
        """`voter_id`, and each equivalent id under which a request was found."""

    def compute_key(self, pair: Pair, labels: DisputedLabels) -> bytes:
        """Return the reply store key of a new request for `pair` and the disputed `labels`."""
        return compute_key(self.voter_id, pair.question, pair.answer, *labels)

    def iter_requests(self, pair: Pair, labels: DisputedLabels) -> Iterator[StoredRequest]:
        """Yield the stored attempts for `pair` and `labels`: under this voter's key, then under equivalent keys."""
        yield from self._store.find_requests(self.compute_key(pair, labels))
        for voter_id, temperature in self._other_temperatures.items():
            requests = self._store.find_requests(compute_key(voter_id, pair.question, pair.answer, *labels))
            if requests and not any(
                map(self._client.sends_temperature, (self._client.settings.temperature, temperature))
            ):
                self.matched_voter_ids.add(voter_id)
                yield from requests

    @cached_property
    def _other_temperatures(self) -> dict[str, float | None]:
        """Each of `_COMMON_TEMPERATURES` except the configured one, by voter id.

        Empty for a server, which is always sent the temperature, and for a store without earlier runs.
        """
        if self._client.spec.url or not self._store.has_earlier_runs:
            return {}
        temperatures = (value for value in _COMMON_TEMPERATURES if value != self._client.settings.temperature)
        return {self._compute_voter_id(value): value for value in temperatures}

    def _compute_voter_id(self, temperature: float | None) -> str:
        settings = self._client.settings.model_copy(update={"temperature": temperature})
        sampling = settings.model_dump_json(include={"temperature", "thinking"}, exclude_none=True)
        return compute_key(str(self._client.spec), sampling, self._template, str(self._repeat_index)).hex()
