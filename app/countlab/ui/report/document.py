"""A draft as HTML that needs no script and no network."""

import base64
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from markupsafe import Markup

from countlab.plots.render.tex import as_text
from countlab.ui.report.draft import Part, Picture
from countlab.ui.standalone import style, typeset
from countlab.ui.state import typed_form
from countlab.ui.tables import table
from stats_core.report.tables import Rows
from stats_core.types import Progress

_DOCUMENT = Markup("""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<main>
<h1>{title}</h1>
<p class="note">Made with countlab {version} on {day}.</p>
{body}
<h2>Settings</h2>
<p class="note">Each has the name that it has in the page's link.</p>
<div class="settings">{settings}</div>
</main>
</body>
</html>
""")


def document(
    name: str, title: str, parts: Sequence[Part], inputs: Mapping[str, object], progress: Progress
) -> tuple[str, bytes]:
    """Return the file's name and its bytes."""
    body = []
    for done, part in enumerate(parts, 1):
        body.append(_html(part))
        progress(done / len(parts))
    settings = Rows(["Setting", "Value"], [[key, typed_form(x)] for key, x in inputs.items()])
    html = _DOCUMENT.format(
        title=title,
        style=Markup(style("report/paper.css")),
        version=version("countlab"),
        day=f"{datetime.now(UTC):%Y-%m-%d}",
        body=Markup(typeset("\n".join(body))),
        settings=table(settings),
    )
    return f"{name}.html", html.encode(errors="replace")


def _html(part: Part) -> Markup:
    if isinstance(part, Picture):
        image = base64.b64encode(part.chart.image("svg")).decode()
        tag = Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">')
        return tag.format(as_text(part.title), image)
    return table(part) if isinstance(part, Rows) else part
