"""Fills a template and inlines its styles and scripts, to make one file."""

import os
from importlib import resources
from pathlib import Path
from typing import Any

import jaxnoise
from jaxnoise._errors import InputError


def write_page(template: str, path: str | os.PathLike[str], **values: Any) -> None:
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
    text = environment.get_template(template).render(
        inline=lambda name: Markup((static / name).read_text(encoding="utf-8")),
        version=jaxnoise.__version__,
        **values,
    )
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}); choose another file") from error
