"""A Sphinx extension that gives a page to each source file, config or folder that is linked to."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.highlighting import PygmentsBridge
from sphinx.util.osutil import relative_uri

DOWNLOADED = {".csv", ".gif", ".md", ".npz", ".png"}  # left to Sphinx, which also finds pages
LANGUAGES = {".py": "python", ".toml": "toml", ".json": "json", ".cff": "yaml"}
linked: set[Path] = set()


def page_of(app: Sphinx, path: Path) -> str:
    return f"files/{path.relative_to(app.srcdir).as_posix()}"


def link_to_pages(app: Sphinx, tree: nodes.document) -> None:
    """A link to nothing is left as it is, and so fails the build."""
    here = app.env.docname
    kinds = addnodes.download_reference | addnodes.pending_xref
    for link in list(tree.findall(lambda node: isinstance(node, kinds))):
        path = Path(app.env.relfn2path(link["reftarget"], here)[1]).resolve()
        if link.get("refdomain") != "doc" and path.exists() and path.suffix not in DOWNLOADED:
            linked.add(path)
            address = relative_uri(here, page_of(app, path)) + ".html"
            link.replace_self(nodes.reference("", "", *link[0].children, refuri=address))


def pages(app: Sphinx, path: Path) -> Iterator[tuple[str, dict[str, Any], str]]:
    if path.is_dir():
        inside = sorted(one for one in path.iterdir() if not one.name.startswith(("_", ".")))
        inside = [one for one in inside if one.suffix not in DOWNLOADED - {".csv"}]
        items = (f'<li><a href="{path.name}/{one.name}.html">{one.name}</a></li>' for one in inside)
        body = f"<ul>{''.join(items)}</ul>"
        for one in inside:
            yield from pages(app, one)
    else:
        text = path.read_text(encoding="utf-8")
        body = PygmentsBridge().highlight_block(text, LANGUAGES.get(path.suffix, "text"))
    title = escape(path.relative_to(app.srcdir).as_posix())
    yield page_of(app, path), {"title": title, "body": f"<h1>{title}</h1>{body}"}, "page.html"


def all_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    for path in sorted(linked):
        yield from pages(app, path)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", link_to_pages, priority=400)  # before downloads are collected
    app.connect("html-collect-pages", all_pages)
