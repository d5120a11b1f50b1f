"""The requests that the mock models receive, and the replies that tests configure."""

import json
import re
from dataclasses import dataclass, field

from sidestep.records import Pair


@dataclass
class MockRequest:
    model: str
    prompt: str
    body: dict
    batched: bool = False

    @property
    def labels(self):
        """A judge's two labels; empty for an annotator."""
        return tuple(re.findall(r"^[AB]: (\w+)$", self.prompt, re.MULTILINE))

    @property
    def pair_index(self):
        """The index of a pair made by `make_marked_pairs`."""
        return int(re.search(r"plant (\d+)", self.prompt)[1])


@dataclass
class MockReply:
    """Text with a `finish_reason` of stop, length or refusal, or an HTTP error `status` (402 is no credit)."""

    text: str = ""
    finish_reason: str = "stop"
    status: int = 200
    headers: dict = field(default_factory=dict)
    input_tokens: int = 500
    output_tokens: int = 20

    @classmethod
    def from_label(cls, request, label, **options):
        """Return an annotator's `label`, or a judge's choice of it."""
        fields = {"choice": "AB"[request.labels.index(label)]} if request.labels else {"label": label}
        return cls(json.dumps(fields), **options)


def make_marked_pairs(*votes, start=0):
    """Return fictional pairs, each with a marker of the two annotators' labels and then the judges' label."""
    return [
        Pair(f"How is plant {number} doing?", f"Fine. [{marker}]", id=f"p{number}")
        for number, marker in enumerate(votes, start)
    ]


def reply_by_marker(request):
    """Reply with the marker's label for this role. A model name that ends in 2 is the second annotator."""
    match = re.search(r"Fine\. \[([\w ]+)\]", request.prompt)
    labels = match[1].split() if match else ["direct"]
    index = 2 if request.labels else int(request.model.endswith("2"))
    return MockReply.from_label(request, labels[min(index, len(labels) - 1)])
