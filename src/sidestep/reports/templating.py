"""Jinja rendering. A page embeds its styles, scripts and fonts, and may load no external resource."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from sidestep.io.atomic_write import write_atomically
from sidestep.records import Label
from sidestep.reports import formatting
from sidestep.reports.call import exchange, highlights, note

_ASSETS = Path(__file__).parent / "assets"


def render_template(template: str, **context: Any) -> str:
    """Return `template` rendered with `context`. Values are HTML-escaped, and an undefined name raises an error."""
    return _get_environment().get_template(template).render(context)


def write_page(page: str, path: Path | str) -> None:
    """Write `page` to `path` atomically."""
    with write_atomically(Path(path)) as temp_path:
        temp_path.write_bytes(page.encode(errors="replace"))


@cache
def _get_environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    jinja.globals.update(read_asset=_read_asset, read_asset_base64=_read_asset_base64)
    jinja.globals.update(content_security_policy=_build_content_security_policy())
    jinja.globals.update(
        formatting=formatting, exchange=exchange, highlights=highlights, call_note=note, labels=list(Label)
    )
    jinja.filters.update(
        format_percent=formatting.format_percent,
        format_score=formatting.format_score,
        format_count=formatting.format_count,
        display_name=formatting.get_display_name,
    )
    return jinja


@cache
def _read_asset(name: str) -> Markup:
    return Markup((_ASSETS / name).read_text(encoding="utf-8"))


@cache
def _read_asset_base64(name: str) -> Markup:
    return Markup(base64.b64encode((_ASSETS / name).read_bytes()).decode())


def _build_content_security_policy() -> str:
    """Return a policy that allows only the bundled scripts, and connections only to the page's origin.

    All pages share the policy, so it lists every script.
    """
    digests = (hashlib.sha256(_read_asset(str(path)).encode()).digest() for path in sorted(_ASSETS.rglob("*.js")))
    scripts = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {scripts}; style-src 'unsafe-inline'; font-src data:; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'"
    )
