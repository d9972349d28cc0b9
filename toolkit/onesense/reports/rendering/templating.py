"""The one template environment. A template is named by its path within the package."""

import posixpath

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


class _Templates(Environment):
    def join_path(self, template: str, parent: str) -> str:
        """A template includes its neighbours by their bare names."""
        return posixpath.join(posixpath.dirname(parent), template)


TEMPLATES = _Templates(
    loader=PackageLoader("onesense", "."),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render_template(path: str, /, **values: object) -> str:
    return TEMPLATES.get_template(path).render(**values)
