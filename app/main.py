"""Lets `panel serve app` show the dashboard. That gives one route, so `?page=` picks the page."""

import panel as pn

from countlab.pages import all_pages
from countlab.ui.live.shell import open_page

pages = all_pages()
asked = "/" + pn.state.session_args.get("page", [b""])[0].decode(errors="replace")
page = next((page for page in pages if page.path == asked), pages[0])
open_page(page, pages, one_route=True).servable()
