"""Logging that cannot give a secret away, whichever library writes the line."""

import logging
import re

from countlab.server.settings import Settings

MAX_QUOTED = 200

_QUERY = re.compile(r"\?[^\s'\"]*=[^\s'\"]*")  # OAuth sends its codes in the query


class Redacting(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._secrets = [settings.password, settings.oauth_secret, settings.cookie_secret]
        self._secrets += re.findall(r"://[^:/]*:(.+)@", settings.store)

    def format(self, record: logging.LogRecord) -> str:
        text = _QUERY.sub("?[hidden]", super().format(record))
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "[hidden]")
        return text


def _is_news(record: logging.LogRecord) -> bool:
    """Bokeh reports a malformed message with a traceback and the whole message, upload and all."""
    if record.name in ("bokeh.server.views.ws", "bokeh.server.protocol_handler"):
        record.msg = " ".join(record.getMessage()[:MAX_QUOTED].split())
        record.args = record.exc_info = None
    return "as connection was closed" not in str(record.msg)  # a tab left before its reply


def set_up(settings: Settings) -> None:
    """Send every library's warnings and errors through one redacting handler."""
    handler = logging.StreamHandler()
    handler.setFormatter(Redacting(settings))
    handler.setLevel(logging.WARNING)
    handler.addFilter(_is_news)
    logging.basicConfig(handlers=[handler], force=True)
    for name in ("bokeh", "panel"):  # each brings a handler of its own
        logging.getLogger(name).handlers.clear()
        logging.getLogger(name).propagate = True
