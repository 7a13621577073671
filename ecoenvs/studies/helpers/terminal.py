"""A study's claims and parameters, as tables for a terminal."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from ecoenvs.studies.helpers.claims import FAILED, HELD, INCONCLUSIVE, Claim
from ecoenvs.studies.helpers.job import QUICK_RUN

STYLES = {HELD: "green", FAILED: "bold red", INCONCLUSIVE: "yellow"}


def claim_table(name: str, claims: Iterable[Claim], is_quick: bool) -> Table:
    columns = ["claim", "we measured (95% interval)"] + ([] if is_quick else ["verdict"])
    table = Table(*columns, title=f"{name}. {QUICK_RUN}" if is_quick else name, show_lines=True)
    for claim in claims:
        look = f"\nAfter a look: {claim.after_look}" if claim.after_look else ""
        text = Text.assemble(
            (f"{claim.id} ({claim.kind})\n", "dim"), claim.statement, (look, "dim")
        )
        verdict = [] if is_quick else [Text(claim.verdict, STYLES[claim.verdict])]
        table.add_row(text, claim.value, *verdict)
    return table


def parameter_table(name: str, parameters: Iterable[tuple[str, str, str]]) -> Table:
    table = Table("--set", "default", "meaning", title=name, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for row in parameters:
        table.add_row(*row)
    return table
