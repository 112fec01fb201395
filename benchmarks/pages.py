"""Write tables into the marked places of a documentation page."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(tables, page=None):
    """Print the tables; with a page's name, also replace its blocks of the same names."""
    for name, table in tables.items():
        print(f"\n{name}\n\n{table}")
        if page is not None:
            path, start, end = DOCS / page, f"<!-- {name} -->", f"<!-- end {name} -->"
            before, _, after = re.split(f"{start}|{end}", path.read_text(encoding="utf-8"))
            path.write_text(f"{before}{start}\n\n{table}\n\n{end}{after}", encoding="utf-8")
