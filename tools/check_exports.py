"""Check that a shared library exports what its headers declare, and nothing else."""

import argparse
import re
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("headers", type=Path)
    options = parser.parse_args()
    text = "".join(path.read_text() for path in options.headers.iterdir() if path.stem != "export")
    if foreign := re.findall(r"#include <(?:cu[df]|xsimd|Eigen|pocketfft).*", text):
        sys.exit(f"The public headers need other libraries: {foreign}")
    functions = set(re.findall(r"^KPLANE_API [^(]*?(\w+)\(", text, re.MULTILINE))
    classes = set(re.findall(r"(?:class|struct) KPLANE_API (\w+)", text))
    internal = set(re.findall(r"KPLANE_INTERNAL [^(;]*?(\w+)[(;]", text)) - classes

    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", options.library]
    symbols = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    exported, strays = set(), []
    for symbol in symbols:
        name = re.sub(r"^(void|.* for) ", "", re.split(r"[(<\[]", symbol)[0])
        owner, *members = name.removeprefix("kplane::").split("::")
        exported.add(owner)
        if owner not in functions | classes or len(members) > 1 or internal & set(members):
            strays.append(symbol)
    if strays or functions - exported:
        sys.exit("\n".join(["Exported:", *strays, "Missing:", *functions - exported]))
    print(f"All {len(symbols)} exported symbols are public")


if __name__ == "__main__":
    main()
