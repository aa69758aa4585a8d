"""The countlab dashboard and command line. The statistics live in `stats_core`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from countlab.ui.viewer.view import PageView

__all__ = ["view"]


def view(page: str = "compare", /, **values: Any) -> "PageView":
    """A page of the dashboard as a Panel component, for a notebook or an app of your own.

    Parameters
    ----------
    page
        "compare", "limits", "coverage", "sensitivity", "analysis", or a lesson's address, such as
        "neyman-scott".
    **values
        Settings, named as in the page's links: `view("compare", s=5, b=3)`. A file is two of them:
        `view("analysis", content=path.read_bytes(), filename=path.name)`.

    Returns
    -------
    PageView
        Its `state` holds the settings, which `state.param` lists, and its `charts` the figures.
    """
    # Panel takes a second to import, and the command line does without it.
    from countlab.pages import find_page
    from countlab.ui.viewer.view import PageView

    return PageView(find_page(page), values)
