"""Make what the social scenarios ship with, from configs/scenarios.toml.

python scripts/scenarios.py partners [SUBSTRATE...]   trains the partners
python scripts/scenarios.py anchors [SUBSTRATE...]    measures the anchors, and writes the docs
"""

import argparse
import re
from pathlib import Path
from typing import Any

from claims import table

import ecoenvs
from ecoenvs.benchmark.scenarios import (
    ANCHORS,
    SCENARIOS,
    SUBSTRATES,
    Scenario,
    Substrate,
    stored_rows,
)
from ecoenvs.core.files import as_csv

PAGE = Path(__file__).parents[1] / "docs/scenarios.md"
PARTNER_SEED, CHOOSING_SEED, ANCHOR_SEED = range(7_000_000, 7_000_003)
PROTOCOLS = 4  # an anchor is a mean over so many times the episodes that score an entrant
COLUMNS = "scenario", "policy", "episodes", "return", "standard_error", "anchor"


def train_partners(substrate: Substrate) -> None:
    for name, keywords in substrate.trained.items():
        parameters = substrate.parameters | keywords.get("parameters", {})
        settings = {**keywords, "parameters": parameters}
        agent = ecoenvs.train(substrate.env_id, seed=PARTNER_SEED, threads=1, **settings)
        agent.save(substrate.file_of(name))
        print(substrate.name, name, agent.curve[::-10][::-1]["reward_per_step"].round(4))


def measure(scenario: Scenario) -> list[list[Any]]:
    """The best script is chosen on some episodes, and the anchors are measured on others."""
    substrate, rows = SUBSTRATES[scenario.substrate], []
    policies = (*substrate.scripts, *substrate.trained)
    returns = {name: scenario.focal_returns(name, seed=CHOOSING_SEED) for name in policies}
    anchors = {"random": 0, max(substrate.scripts, key=lambda name: returns[name].mean()): 1}
    for name in anchors:
        returns[name] = scenario.focal_returns(name, PROTOCOLS * scenario.episodes, ANCHOR_SEED)
    for name in ("random", *policies):
        mean, error = returns[name].mean(), returns[name].std(ddof=1) / len(returns[name]) ** 0.5
        rounded = float(f"{mean:.4g}"), float(f"{error:.2g}")
        rows.append([scenario.name, name, len(returns[name]), *rounded, anchors.get(name, "")])
    print(scenario.name, *(f"{row[1]} {row[3]} ± {row[4]};" for row in rows))
    return rows


def store_anchors(substrates: list[str]) -> None:
    rows: list[Any] = [COLUMNS]
    for name, scenario in SCENARIOS.items():
        is_due = scenario.substrate in substrates
        rows += measure(scenario) if is_due else [row.values() for row in stored_rows(name)]
    ANCHORS.write_bytes(as_csv(rows, line_end="\n"))


def scenario_table(substrate: Substrate) -> str:
    policies, rows = ["random", *substrate.scripts, *substrate.trained], []
    for one in SCENARIOS.values():
        if one.substrate == substrate.name:
            partners = ", ".join(f"{count} {name}" for name, count in one.partners.items())
            returns, best = one.measured, one.anchors.best_script
            cells = [("**{:.3g}**" if p == best else "{:.3g}").format(returns[p]) for p in policies]
            agents = f"{one.num_focal} {one.role}{'s' * (one.num_focal > 1)} with {partners}"
            setting = f"{agents}; {one.climate}; {', '.join(one.capabilities)}"
            rows.append([f"`{one.name}`<br>{one.summary}", setting, *cells])
    return table(["Scenario", "Agents; climate; capabilities", *policies], rows)


def page() -> str:
    return re.sub(
        r"(<!-- scripts/scenarios.py writes (\w+) from here -->).*?(<!-- to here -->)",
        lambda found: f"{found[1]}\n\n{scenario_table(SUBSTRATES[found[2]])}\n\n{found[3]}",
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=("partners", "anchors"))
    parser.add_argument("substrates", nargs="*", default=list(SUBSTRATES), metavar="SUBSTRATE")
    arguments = parser.parse_args()
    if unknown := set(arguments.substrates) - set(SUBSTRATES):
        parser.error(f"the substrates are {', '.join(SUBSTRATES)}, not {', '.join(unknown)}")
    if arguments.job == "partners":
        for name in arguments.substrates:
            train_partners(SUBSTRATES[name])
    else:
        store_anchors(arguments.substrates)
        PAGE.write_text(page(), encoding="utf-8")


if __name__ == "__main__":
    main()
