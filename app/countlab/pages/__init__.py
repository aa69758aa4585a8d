"""The registry of pages. A module here that defines `PAGE` is served and listed in the menu."""

import asyncio
import importlib
import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any

import stats_core as sc
from countlab.ui import Page
from stats_core.errors import choice


@cache
def all_pages() -> tuple[Page, ...]:
    """Return every page, in the order of the navigation."""
    inspect.getmembers(sc)  # or the first move of a slider would wait for an import
    names = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    pages: list[Page] = [module.PAGE for module in modules if hasattr(module, "PAGE")]
    return tuple(sorted(pages, key=lambda page: (page.group != "Tools", page.order)))


def find_page(name: str) -> Page:
    """Return the page with this address. The first page, at "/", goes by its title."""
    pages = {page.path.strip("/") or page.title.lower(): page for page in all_pages()}
    return pages[choice("page", str(name).strip("/").lower().replace("_", "-") or "compare", pages)]


def routes(**options: Any) -> dict[str, Callable[[], Any]]:
    """Return {path: function that opens the page}, as `panel.serve` takes it.

    The `options` are those of `open_page`.
    """
    from countlab.ui.live.shell import open_page  # job workers import pages, and do without Panel

    def opener(page: Page) -> Callable[[], Any]:
        return lambda: open_page(page, all_pages(), **options)

    return {page.path: opener(page) for page in all_pages()}


def warm_up() -> None:
    """Do the once-only work of the first page now, and not while its first visitor waits."""
    from countlab.ui.live.shell import open_page
    from countlab.ui.live.visit import Visit

    async def rehearse(page: Page) -> None:
        open_page(page, all_pages())
        visit = Visit(page, lambda reply: None)
        visit.receive({"query": ""})
        visit.close()  # before any job has started

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(rehearse(all_pages()[0]))
