"""Telling a webhook how a night went. Its URL is a secret, which no message may contain."""

import html
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from ppcv.core.datasets.export import json_text
from ppcv.core.model.errors import InputError
from ppcv.core.store.tables import Row
from ppcv.core.suites.results import Night
from ppcv.core.suites.suites import DEFAULT_WEBHOOK_ENV

log = logging.getLogger(__name__)

PAUSES = (1.0, 5.0)
_TIMEOUT_SECONDS = 15
_DISCORD = (".discord.com", ".discordapp.com")
_TEAMS = (".logic.azure.com", ".powerplatform.com", ".webhook.office.com")


def webhook_url(variable: str) -> httpx.URL | None:
    """The URL in this variable, or None if the default one is unset. Call it before a night too."""
    text = os.environ.get(variable, "").strip()
    if not text:
        if variable == DEFAULT_WEBHOOK_ENV:
            return None
        raise InputError(f"webhook_env names {variable}, which is not set. Set it to the URL.")
    try:
        url = httpx.URL(text)
        url.host.encode("idna")
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"{variable} is not an http or https URL. Correct it, or unset it.")
    return url


def notify(night: Night, variable: str) -> None:
    """Post the night to the webhook. Failing to is only a warning, so the verdict stands."""
    if (url := webhook_url(variable)) is None:
        return
    payload = payload_for(url.host, night)
    for pause in (*PAUSES, None):
        try:
            with _unlogged_requests():
                response = httpx.post(url, json=payload, timeout=_TIMEOUT_SECONDS)
        except httpx.HTTPError as error:
            problem, may_pass = type(error).__name__, True
        else:
            if response.is_success:
                return
            problem = f"status {response.status_code}"
            may_pass = response.is_server_error or response.status_code in (408, 429)
        if pause is None or not may_pass:
            break
        time.sleep(pause)
    log.warning("The webhook was not delivered (%s). Check the URL in %s.", problem, variable)


def payload_for(host: str, night: Night) -> Row:
    """The body that this host's chat service shows, with no text as markup or a mention."""
    lines = list(night.summary())
    if f".{host}".endswith(_DISCORD):
        text = _cut_to(1990, lines).replace("`", "'")
        return {"content": f"```\n{text}\n```", "allowed_mentions": {"parse": []}}
    if f".{host}".endswith(_TEAMS):
        body = [
            {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]}
            for line in _cut_to(8000, lines).splitlines()
        ]
        card = {"type": "AdaptiveCard", "version": "1.2", "body": body}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        return {"type": "message", "attachments": [attachment]}
    text = html.escape("\n".join(lines), quote=False)
    return dict(json.loads(json_text({"text": text, **night.to_dict()})))


def _cut_to(characters: int, lines: list[str]) -> str:
    """The lines as one text of at most so many characters, ending in "..." if it was cut."""
    text = "\n".join(lines)
    return text if len(text) <= characters else text[: characters - 3] + "..."


@contextmanager
def _unlogged_requests() -> Iterator[None]:
    """Silence httpx, which would log the secret URL."""
    logger, nothing = logging.getLogger("httpx"), logging.Filter("no logger has this name")
    logger.addFilter(nothing)
    try:
        yield
    finally:
        logger.removeFilter(nothing)
