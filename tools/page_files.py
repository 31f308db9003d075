"""Write out the code of a page. The first line of each block is a comment that names its file."""

import argparse
import re
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", options.page.read_text(), re.DOTALL | re.MULTILINE)
    for language, code in blocks:
        if name := re.match(r"(?://|#) ([\w/]+\.\w+)\n", code):
            path = options.folder / name[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code)
        elif language in ("c", "cpp", "cmake"):
            sys.exit(f"This block names no file, so nothing would compile it:\n{code}")


if __name__ == "__main__":
    main()
