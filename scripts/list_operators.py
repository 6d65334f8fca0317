"""Rewrites the list of overloads in docs/operators.md from the operator table."""

import argparse
import sys
from pathlib import Path

import rushlight as rl

MANUAL = Path(__file__).parents[1] / "docs/operators.md"
BEGIN = "<!-- begin scripts/list_operators.py -->\n"
END = "<!-- end scripts/list_operators.py -->\n"


def functional_name(name: str) -> str:
    """`add` for `add_`, and `__and__` for `__iand__`."""
    return name.replace("__i", "__") if name.endswith("__") else name.removesuffix("_")


def table() -> str:
    rows: dict[str, tuple[list[str], list[str], list[str]]] = {}
    for name in dir(rl.ops.aten):
        operator = getattr(rl.ops.aten, name)
        functional, out, in_place = rows.setdefault(functional_name(name), ([], [], []))
        for overload in operator.overloads():
            if name != functional_name(name):
                in_place.append(f"{name}.{overload}")
            else:
                (out if "(a!)" in getattr(operator, overload).schema else functional).append(overload)
    lines = ["| Operator | Functional | `out=` | In-place |", "|---|---|---|---|"]
    for name, forms in sorted(rows.items(), key=lambda row: row[0].lstrip("_")):
        cells = [", ".join(f"`{overload}`" for overload in form) for form in ([name], *forms)]
        lines.append(f"| {' | '.join(cells)} |")
    return "".join(f"{line}\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the list is stale, and write nothing")
    check = parser.parse_args().check
    text = MANUAL.read_text()
    current = text[: text.index(BEGIN)] + BEGIN + table() + text[text.index(END) :]
    if not check:
        MANUAL.write_text(current)
    elif current != text:
        sys.exit(f"{MANUAL} is stale; run {sys.argv[0]}")


if __name__ == "__main__":
    main()
