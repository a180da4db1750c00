"""Write an SQL CASE for the plain table of generate.py, with three tests in each WHEN.

usage: policy.py FILE TABLE WHENS
"""

import csv
import random
import sys
from itertools import islice


def test(pick, name, cell):
    try:
        return f"{name} {pick.choice('<>')} {float(cell):.3g}"
    except ValueError:
        return f"{name} = '{cell}'"


def main(path, table, whens):
    pick = random.Random(0)
    with open(table, encoding="utf-8") as file:
        rows = list(islice(csv.DictReader(file, delimiter="\t"), int(whens)))
    lines = ["CASE"]
    for row in rows:
        cells = pick.sample([pair for pair in list(row.items())[:-1] if pair[1]], 3)
        answer = pick.choice(["review", "decline"])
        lines.append(f"  WHEN {' AND '.join(test(pick, *own) for own in cells)} THEN '{answer}'")
    with open(path, "w", encoding="utf-8") as file:
        file.write("\n".join([*lines, "  ELSE 'pass'", "END", ""]))


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
