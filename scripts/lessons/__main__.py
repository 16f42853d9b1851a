"""Reruns the lessons, and prints each claim against its result as a Markdown table."""

import argparse
import sys

from gui.lessons.catalog import lessons
from scripts.lessons.claims import SLOW, claims_of
from scripts.lessons.trying import NoData


def main(arguments: list[str] | None = None) -> int:
    known = [lesson.name for lesson in lessons()]
    parser = argparse.ArgumentParser(prog="python -m scripts.lessons", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="LESSON", help="only these")
    parser.add_argument("--quick", action="store_true", help="leave out those that take more than a moment")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no lesson {unknown[0]}: choose from {', '.join(known)}")
    missed = False
    print("| Lesson | Claim | Result | |\n|---|---|---|---|")
    for name in options.names or known:
        if options.quick and name in SLOW:
            continue
        try:
            for place, claim in enumerate(claims_of(name)):
                cells = "" if place else f"`{name}`", claim.says, claim.result, "holds" if claim.holds else "MISSED"
                print(f"| {' | '.join(cells)} |", flush=True)
                missed |= not claim.holds
        except NoData as advice:
            print(f"| `{name}` | | Its data is missing: {advice} | not run |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
