"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sidestep.records import Prior


class StreamFormat(StrEnum):
    """The formats that `--format` can write to standard output."""

    JSONL = "jsonl"
    CSV = "csv"
    JSON = "json"


MODEL_HELP = "'bundled', a model directory, a hub name, anthropic:MODEL, google:MODEL, openai:MODEL or MODEL@URL."

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write to this file; its extension picks the format."),
]
Format = Annotated[
    StreamFormat | None, typer.Option("--format", case_sensitive=False, help="Write rows to standard output.")
]
QuestionColumn = Annotated[str | None, typer.Option(metavar="NAME", help="A table's column of questions.")]
AnswerColumn = Annotated[str | None, typer.Option(metavar="NAME", help="A table's column of answers.")]
Model = Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help=MODEL_HELP)]
PriorOption = Annotated[
    Prior, typer.Option("--prior", case_sensitive=False, help="The label distribution that the probabilities assume.")
]
Device = Annotated[
    str, typer.Option("--device", metavar="DEVICE", help="The device for a local model: cpu, cuda, cuda:N or mps.")
]
Threads = Annotated[int | None, typer.Option("--threads", metavar="N", min=1, help="Cores to use.", show_default="all")]
Prompt = Annotated[
    str | None,
    typer.Option("--prompt", metavar="PROMPT", help="For a language model: 'rubric', 'paper', 'asks' or a file."),
]
Resamples = Annotated[
    int, typer.Option(min=100, max=100_000, help="Bootstrap resamples per interval.", rich_help_panel="Statistics")
]
BootstrapSeed = Annotated[int, typer.Option(min=0, help="Seed for the resampling.", rich_help_panel="Statistics")]
Host = Annotated[str, typer.Option("--host", help="The address to bind. Any but loopback needs a token.")]
Port = Annotated[int, typer.Option("--port", min=0, max=65535, help="0 takes any free port.")]
Token = Annotated[str | None, typer.Option("--token", envvar="SIDESTEP_TOKEN", help="A secret that clients must send.")]
