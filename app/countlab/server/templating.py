"""The few pages that the server writes itself."""

from jinja2 import Environment, PackageLoader

TEMPLATES = Environment(loader=PackageLoader("countlab.server"), autoescape=True)
