"""`sidestep serve`."""

from typing import Annotated

import typer

from sidestep import extras
from sidestep.cli import options
from sidestep.cli.model_options import ModelOptions
from sidestep.cli.option_groups import expand_option_groups
from sidestep.pipeline.job import open_scoring_job
from sidestep.scoring.loader import is_remote


@expand_option_groups
def serve(
    *,
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    token: options.Token = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name that the server is reached by. Needs a token; repeatable."),
    ] = None,
    max_mb: Annotated[int, typer.Option(min=1, help="The largest request, in megabytes.")] = 50,
    model_options: ModelOptions,
) -> None:
    """Run the web app and the HTTP API: drop in a transcript, and get its report.

    The API is described at /docs and /openapi.json. Nothing that is sent is kept.
    """
    config = model_options.build_config()
    extras.require_extra("web", "The web app")
    from sidestep.web import app, server
    from sidestep.web.access_control import MEGABYTE, AccessPolicy

    access = AccessPolicy(host=host, token=token, allowed_hosts=tuple(allow_host or ()), max_bytes=max_mb * MEGABYTE)
    remote_hosts = [model for model in (model_options.model, model_options.escalate) if model and is_remote(model)]
    if model_options.ray not in (None, "local"):
        remote_hosts.append(f"the Ray cluster at {model_options.ray}")
    with open_scoring_job(config) as job:
        web_app = app.create_app(job.scorer, access, remote_host=" and ".join(remote_hosts))
        server.run_server(web_app, access, port, on_stop=web_app.state.stop)
