"""Logging that cannot give a secret away, whichever library writes the line."""

import logging
import re

from countlab.server.settings import Settings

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


def set_up(settings: Settings) -> None:
    """Send every library's warnings and errors through one redacting handler."""
    handler = logging.StreamHandler()
    handler.setFormatter(Redacting(settings))
    handler.setLevel(logging.WARNING)
    # A tab that leaves while a reply is on its way is no news.
    handler.addFilter(lambda record: "as connection was closed" not in str(record.msg))
    logging.basicConfig(handlers=[handler], force=True)
    for name in ("bokeh", "panel"):  # each brings a handler of its own
        logging.getLogger(name).handlers.clear()
        logging.getLogger(name).propagate = True
