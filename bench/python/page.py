"""Runs the benchmarks that docs/performance.md names, and writes their output into it.

A block starts with `<!-- bench: SCRIPT ARGUMENTS -->` and ends with `<!-- end -->`. Arguments
to this program pick the blocks whose commands start with them.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = HERE.parents[1] / "docs/performance.md"
BLOCK = re.compile(r"(<!-- bench: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def refresh(command: str) -> None:
    script, *arguments = command.split()
    print(f"## {command}", flush=True)
    output = subprocess.check_output([sys.executable, HERE / f"{script}.py", *arguments], text=True)
    print(output, flush=True)

    def replace(block: re.Match[str]) -> str:
        return f"{block[1]}{output.strip()}\n\n{block[3]}" if block[2] == command else block[0]

    PAGE.write_text(BLOCK.sub(replace, PAGE.read_text()))


def main() -> None:
    wanted = tuple(sys.argv[1:]) or ("",)
    commands = [block[1] for block in BLOCK.findall(PAGE.read_text())]
    if unknown := [name for name in wanted if not any(c.startswith(name) for c in commands)]:
        sys.exit(f"the page has no block for {unknown}. It has {commands}")
    for command in commands:
        if command.startswith("tables") and "KPLANE_DATA" not in os.environ:
            print(f"## {command} is left as it is: KPLANE_DATA is not set")
        elif command.startswith(wanted):
            refresh(command)


if __name__ == "__main__":
    main()
