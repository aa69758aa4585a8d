"""The manual's settings for Sphinx. The pages are plain Markdown, and read well unbuilt."""

import io
from contextlib import redirect_stdout, suppress

from docutils import nodes
from latex2mathml.converter import convert

import stats_core as sc
from countlab import cli

CONTENTS = {
    "Start": "tutorial",
    "How to": """
        single-count published analysis fits signals units coverage-and-sensitivity
        pyhf-and-combine python-api notebooks teaching deployment
    """,
    "Methods": "methods general-model toys marginal fitting coverage lessons glossary",
    "Reference": """
        reference command-line options dashboard limits file-formats datacards workspaces tables
        accuracy performance architecture page-development
    """,
}
REFERENCE = {
    "models": "Experiments",
    "io": "Files",
    "inference": "Tests, limits and fits",
    "methods": "Methods",
    "studies": "Studies",
}

project = html_title = "countlab"
copyright = "The countlab authors"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_math_renderer = "mathml"
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_space = myst_dmath_allow_digits = False  # so that "$5 or $6" stays text
myst_heading_anchors = 3
highlight_language = "text"
default_role = "code"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_member_order = "bysource"
add_module_names = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"


def contents():
    return [
        "```{toctree}\n:hidden:\n" + "\n".join([f":caption: {title}", *pages.split(), "```"])
        for title, pages in CONTENTS.items()
    ]


def python_names():
    """Every function and class of `stats_core`, by the part that it comes from."""
    sections = {title: [] for title in (*REFERENCE.values(), "Results and errors")}
    for name in sorted(sc.__all__, key=lambda name: (not name.islower(), name)):
        package, part, *_ = f"{getattr(getattr(sc, name), '__module__', '')}.".split(".")
        if package == "stats_core":
            sections[REFERENCE.get(part, "Results and errors")].append(f"stats_core.{name}")
    sections["Notebooks and figures"] = ["countlab.view", "countlab.plots.chart.Chart"]
    for title, names in sections.items():
        yield f"## {title}"
        for name in names:
            kind = f"autofunction:: {name}" if name.islower() else f"autoclass:: {name}\n :members:"
            yield f"```{{eval-rst}}\n.. {kind}\n```"


def commands():
    for name in cli.COMMANDS:
        with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
            cli.main([name, "--help"])
        yield f"## {name}\n\n```text\n{printed.getvalue()}```"


def add_generated(app, page, source):
    if generate := {"index": contents, "reference": python_names, "options": commands}.get(page):
        source[0] = "\n\n".join([source[0], *generate()])


def mathml(writer, node):
    """Browsers draw MathML themselves, so the manual asks no other host for a script."""
    if isinstance(node, nodes.math_block):
        writer.body.append(f'<p class="math-wrapper">{convert(node.astext(), display="block")}</p>')
    else:
        writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def setup(app):
    app.connect("source-read", add_generated)
    app.add_html_math_renderer("mathml", (mathml, None), (mathml, None))
