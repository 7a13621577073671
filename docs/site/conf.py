"""Sphinx's settings. `make docs` builds the README and docs/ into build/site."""

import shutil
import sys
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import ecoenvs

sys.path.append(str(Path(__file__).parent))

project, release = "ecoenvs", ecoenvs.__version__
extensions = ["myst_nb", "sphinx_copybutton", "linked_files"]
root_doc = "README"
include_patterns = ["*.md", "docs", "docs/**"]
exclude_patterns = [".*", "**/.*", "build", "runs"]  # which it would otherwise walk
myst_heading_anchors = 4
nb_execution_mode = "off"  # the tests run them
smartquotes = False

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path, html_css_files = ["static"], ["manual.css"]
html_show_copyright = html_use_index = False
html_sourcelink_suffix = ""  # so that a notebook's source is a notebook

# The side bar. A page of docs/ that no section names goes at the end of the last.
SECTIONS = {
    "Start": "choosing notebooks/train notebooks/evolve notebooks/solve glossary",
    "Environments": "envs/*",
    "Train": "interfaces training trainers learning benchmark scenarios from-jelly-bean-world",
    "Evolve": "evolution births valley-switches",
    "Solve": "solving small-bird",
    "Build": "world rainfall your-own-model your-own-rule",
    "Results": "leaderboard baselines claims studies performance",
    "Reference": "api architecture",
}


def add_side_bar(app: Sphinx, page: str, source: list[str]) -> None:
    """Sphinx reads its contents from the home page, which has to stay plain Markdown."""
    if page != root_doc:
        return
    left = sorted(app.env.found_docs - {root_doc})
    for caption, patterns in SECTIONS.items():
        pages = [
            one for name in patterns.split() for one in left if Path(one).match(f"docs/{name}")
        ]
        left = [one for one in left if one not in pages]
        lines = "\n".join(pages + left if caption == list(SECTIONS)[-1] else pages)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{lines}\n```\n"


def offer_notebook(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    if context.get("page_source_suffix") == ".ipynb":
        address = context["pathto"](f"_sources/{context['sourcename']}", True)
        link = f'<p><a href="{address}" download>Download this notebook</a> to run it.</p>'
        context["body"] = context["body"].replace("</h1>", f"</h1>{link}", 1)


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_side_bar)
    app.connect("html-page-context", offer_notebook)
    app.connect("build-finished", add_index)
