"""A document as HTML: a page that stands alone, or a fragment for a notebook."""

import base64
import io
import os
import secrets
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from condlca import __version__
from condlca.display import tables
from condlca.display.document import Document
from condlca.errors import InputError

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure


def as_fragment(document: Document) -> str:
    return _templates().get_template("body.html").render(document=document)


def as_page(document: Document) -> str:
    return _templates().get_template("page.html").render(document=document, version=__version__)


def save_report(document: Document, path: str | os.PathLike[str]) -> None:
    """Write one self-contained page. A write that fails leaves an existing file as it was."""
    target = report_path(path)
    page = as_page(document)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("x", encoding="utf-8", errors="replace") as stream:
            stream.write(page)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write the report {str(path)!r}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def report_path(path: str | os.PathLike[str]) -> Path:
    """Where a report would go. Called before long work too, so that a slip costs no time."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"A report needs the path of an HTML file, not {path!r}.")
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if Path(path).suffix.lower() not in (".html", ".htm"):  # so that a slip cannot replace the data
        raise InputError(f"A report's name ends in .html, and {str(path)!r} does not.")
    if not os.path.isdir(target.parent):
        raise InputError(f"Cannot write the report {str(path)!r}: its folder does not exist.")
    if os.path.exists(target) and not os.path.isfile(target):
        raise InputError(f"Cannot write the report {str(path)!r}: that is not a file.")
    return target


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(formatted=tables.formatted, groups=tables.groups, image=_image)
    return environment


def _image(figure: "Figure") -> str:
    """Vector graphics print sharply, and inside an image nothing in them can run."""
    from matplotlib import rc_context

    drawing = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}):  # the browser has fonts for names in any script
        figure.savefig(drawing, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
