"""The docs' code runs, their links lead somewhere, and every id has a page."""

import re
import runpy
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

import ecoenvs
from ecoenvs import kit
from ecoenvs.core.registry import model_class
from ecoenvs.envs import CATALOGUE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name(page):
    return str(page.relative_to(ROOT))


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    module = ModuleType("example_" + re.sub(r"\W", "_", page.stem))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for number, example in enumerate(examples(page), 1):
        # Not the page's own path, or numba would read its prose as Python.
        exec(compile(example, f"{name(page)}, example {number}", "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_id_has_a_page_and_a_line_in_the_readme():
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/envs/*.md"))
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [name for name in CATALOGUE if name not in pages or name not in readme] == []


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def test_what_comes_from_the_code_is_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    outdated = runpy.run_path(str(ROOT / "scripts" / "manual.py"))["outdated"]()
    assert [name(page) for page in outdated] == [], "run python scripts/manual.py"


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/envs/*.md")), ids=name)
def test_an_envs_page_follows_the_template_and_has_its_keywords(page):
    text = read(page)
    assert re.findall("^## (.*)", text, re.M) == [
        *("What makes it hard", "Rules", "Observation", "Actions", "Reward and ending", "Info"),
        *("Parameters", "Policies and scores", "Experiments", "Sources"),
    ]
    shared = "envs/climate.md", "valley-switches.md"
    text += "".join(read(one) for one in shared if Path(one).name in text)
    for env_id in re.search("writes: summary (.*) -->", text)[1].split():
        unlisted = {one for one in model_class(env_id).model_fields if f"`{one}`" not in text}
        assert unlisted <= {
            "evolved_traits",
            "past_precipitation",
            "max_episode_steps",
            "others",
            "num_focal",
        }


def test_the_api_reference_has_every_public_name():
    public = [*(f"ecoenvs.{one}" for one in dir(ecoenvs)), *(f"kit.{one}" for one in dir(kit))]
    text = read("api.md")
    assert [one for one in public if f"`{one}`" not in text] == []
