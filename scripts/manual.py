"""Write the parts of the manual that come from the code and from stored results.

A page asks for one with a pair of comments, of which the first names a writer and its arguments:

    <!-- scripts/manual.py writes: parameters Climate-v0 -->
    <!-- to here -->
"""

import re
from collections.abc import Callable
from pathlib import Path

from pages import api, choosing, envs

DOCS = Path(__file__).parents[1] / "docs"
PART = re.compile(r"(<!-- scripts/manual.py writes: (.+?) -->\n).*?(<!-- to here -->)", re.DOTALL)
WRITERS: dict[str, Callable[..., str]] = {
    "summary": envs.summary,
    "parameters": envs.parameters,
    "policy": envs.policy,
    "overview": choosing.overview,
    "challenges": choosing.challenges,
    "scores": choosing.scores,
    "names": api.names,
    "classes": api.classes,
    "commands": api.commands,
}


def part(match: re.Match[str]) -> str:
    writer, *arguments = match[2].split()
    return f"{match[1]}\n{WRITERS[writer](*arguments)}\n\n{match[3]}"


def outdated() -> dict[Path, str]:
    """The new text of each page that would change."""
    old = {page: page.read_text(encoding="utf-8") for page in sorted(DOCS.rglob("*.md"))}
    return {page: new for page, text in old.items() if (new := PART.sub(part, text)) != text}


if __name__ == "__main__":
    for page, text in outdated().items():
        page.write_text(text, encoding="utf-8")
        print(f"Wrote {page}")
