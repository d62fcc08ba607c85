"""Fills a template and inlines its styles and scripts, to make one file."""

import os
from importlib import resources

import jaxnoise
from jaxnoise._files import write_output


def write_page(template: str, path: str | os.PathLike[str], **values: object) -> None:
    """``values["page"]`` reaches the page's scripts as JSON."""
    import jinja2
    from markupsafe import Markup

    static = resources.files("jaxnoise.reports") / "static"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxnoise.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["count_of"] = "{:,}".format
    environment.filters["percent"] = "{:.1%}".format
    text = environment.get_template(template).render(
        inline=lambda name: Markup((static / name).read_text(encoding="utf-8")),
        version=jaxnoise.__version__,
        **values,
    )
    write_output(path, text.encode("utf-8", errors="replace"))
