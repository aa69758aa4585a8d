"""The few pages that the server writes itself."""

from jinja2 import Environment, PackageLoader
from tornado.web import RequestHandler

_TEMPLATES = Environment(loader=PackageLoader("countlab.server"), autoescape=True)


def finish_with(handler: RequestHandler, template: str, **values: object) -> None:
    handler.finish(_TEMPLATES.get_template(template).render(values))
