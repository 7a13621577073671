"""Store the results of studies, and write docs/claims.md from them.

python scripts/claims.py NAME...   runs each study in full, and stores it in docs/results
python scripts/claims.py           writes docs/claims.md, and the README's count
"""

import argparse
import inspect
import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from ecoenvs.core.files import read_json
from ecoenvs.studies import study
from ecoenvs.studies.helpers.claims import FAILED, HELD, INCONCLUSIVE, PREDICTION, VERDICTS

ROOT = Path(__file__).parents[1]
RESULTS, PAGE, README = ROOT / "docs/results", ROOT / "docs/claims.md", ROOT / "README.md"
COUNT = re.compile(r"^- `ecoenvs reproduce` runs .*(\n  .*)*", re.MULTILINE)
SHOWN = {HELD: HELD, FAILED: f"**{FAILED}**", INCONCLUSIVE: f"*{INCONCLUSIVE}*"}
INTRODUCTION = """\
<!-- Written by scripts/claims.py, from the studies and docs/results. Edit those, not this. -->
# Claims

This page gives what each study found at its default size, including what did not hold.
[Running a study](studies.md) says how to repeat one, or to try it with your own numbers.

| Kind of claim | Meaning |
|---|---|
| prediction | It could have come out otherwise with correct code. Only these are counted. |
| calibration | It follows from constants that we set to make it so. |
| check | It follows from the rules, so only a bug could make it fail. |

A claim says that a quantity lies in some range. It **held** if the quantity's 95% interval lies
inside that range, **failed** if the interval lies outside it, and is **inconclusive** otherwise.
A value with ± is a mean and Student's interval over independent runs. A share of runs has Clopper
and Pearson's interval. "Corrected for 5" means that the interval was widened by Bonferroni's rule
for five comparisons. Whatever was chosen after a look at results says so beside its claim.
CPU times are for one thread of a shared two-core Linux machine.
"""

Record = dict[str, Any]


def store(name: str, out: Path, threads: int | None) -> None:
    folder = out / name
    if (folder / "config.toml").exists():
        raise SystemExit(f"{folder} has a config.toml, but stored results are for the defaults")
    for claim in study.reproduce(name, folder, threads=threads):
        print(f"{claim.verdict:<13}{claim.id}: {claim.value}")
    RESULTS.mkdir(exist_ok=True)
    shutil.copyfile(folder / study.RECORD, RESULTS / f"{name}.json")
    if (figure := folder / f"{name}.png").exists():
        with Image.open(figure) as image:
            small = image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
        small.save(RESULTS / figure.name, optimize=True)


def stored() -> dict[str, Record]:
    return {path.stem: read_json(path) for path in sorted(RESULTS.glob("*.json"))}


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def tally(records: Iterable[Record], of_predictions: bool = True) -> Counter[str]:
    claims = (claim for record in records for claim in record["claims"])
    return Counter(c["verdict"] for c in claims if (c["kind"] == PREDICTION) == of_predictions)


def duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{max(seconds, 1):.0f} s"


def summary(records: dict[str, Record]) -> str:
    def row(label: str, these: list[Record]) -> list[Any]:
        found, others = tally(these), tally(these, of_predictions=False)
        time = duration(sum(record["cpu_seconds"] for record in these))
        return [label, *(found[v] for v in VERDICTS), f"{others[HELD]} of {others.total()}", time]

    rows = [row(f"[`{name}`](#{name})", [record]) for name, record in records.items()]
    columns = "Predictions held", "Failed", "Inconclusive", "Checks and calibrations held"
    return table(("Study", *columns, "CPU time"), [*rows, row("All", list(records.values()))])


def section(name: str, record: Record) -> Iterator[str]:
    module, rows = study.find(name), []
    for claim in record["claims"]:
        look = f" *After a look: {claim['after_look']}*" if claim["after_look"] else ""
        text = f"`{claim['id']}`<br>{claim['statement'].rstrip('.')}.{look}"
        rows.append((text, claim["kind"], claim["value"], SHOWN[claim["verdict"]]))
    yield f"## `{name}`"
    yield inspect.cleandoc(str(module.__doc__))
    if (RESULTS / f"{name}.png").exists():
        yield f"![The main figure of {name}](results/{name}.png)"
    yield table(("Claim", "Kind", "We measured", "Verdict"), rows)
    if discussion := getattr(module, "DISCUSSION", ""):
        yield inspect.cleandoc(discussion)
    parameters = [(f"`{key}`", *rest) for key, *rest in study.parameters(module)]
    yield "<details><summary>Parameters</summary>"
    yield table(("Name", "Default", "Meaning"), parameters)
    yield "</details>"


def page() -> str:
    records = stored()
    sections = (part for name, record in records.items() for part in section(name, record))
    return "\n\n".join([INTRODUCTION.rstrip(), summary(records), *sections]) + "\n"


def readme() -> str:
    records = stored()
    found = tally(records.values())
    count = (
        f"- `ecoenvs reproduce` runs {len(records)} studies. Of their {found.total()} predictions, "
        f"{found[HELD]} held, {found[FAILED]} failed and {found[INCONCLUSIVE]} were inconclusive. "
        "[Claims](docs/claims.md) lists them, apart from the checks of code and of calibration."
    )
    lines = textwrap.fill(count, 120, subsequent_indent="  ")
    text, places = COUNT.subn(lines, README.read_text(encoding="utf-8"))
    if places != 1:
        raise SystemExit(f"The README needs one line that begins as this does:\n{lines}")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="for figures and tables")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for name in arguments.names:
        store(name, arguments.out, arguments.threads)
    if not arguments.names:
        PAGE.write_text(page(), encoding="utf-8")
        README.write_text(readme(), encoding="utf-8")


if __name__ == "__main__":
    main()
