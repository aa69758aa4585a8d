"""What the handlers of one server process share."""

from tornado.websocket import WebSocketHandler

from countlab.server.login import Login
from countlab.server.origins import Origins
from countlab.server.settings import Settings


class Site:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.root
        self.behind_proxy = settings.behind_proxy
        self.login = Login(settings)
        self.origins = Origins(settings)
        self.tabs: set[WebSocketHandler] = set()
        self._max_tabs = settings.max_tabs

    def is_full(self) -> bool:
        return len(self.tabs) >= self._max_tabs
