"""Check that no wide instruction can reach a processor that lacks it.

An inline function that several objects define is linked once. If the copy that wins was compiled
for AVX2 or AVX-512, narrower code calls it and crashes on an older processor. So in the linked
binaries, a function that holds wide instructions must be defined by no narrower object.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

# Instructions with a VEX or EVEX prefix, and those of BMI2.
AVX2 = re.compile(r"\t(v(?!err|erw)[a-z]+\w*|s[ah][lr]x|mulx|rorx|bzhi|pdep|pext)\s")
AVX512 = re.compile(r"%zmm|%k[0-7]|%[xy]mm(1[6-9]|2\d|3[01])")


def output(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


def shared_symbols(objects: list[Path]) -> set[str]:
    """Return the weak symbols that these objects define."""
    return set(re.findall(r" W (\S+)", output("nm", *objects)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build directory with the unstripped extension")
    build = parser.parse_args().build
    objects = [*(build / "cpp").rglob("*.o")]
    narrower_than = {
        AVX2: shared_symbols([path for path in objects if "kplane_avx" not in str(path)]),
        AVX512: shared_symbols([path for path in objects if "kplane_avx512" not in str(path)]),
    }
    (extension,), (library,) = (
        (build / "cpp").rglob(name) for name in ("_core*.so", "libkplane.so")
    )
    listing = output("objdump", "-d", "--no-show-raw-insn", extension, library)
    functions = re.findall(r"^\w+ <(\S+)>:\n((?:.+\n)+)", listing, re.MULTILINE)
    wide = [(name, isa) for name, code in functions for isa in narrower_than if isa.search(code)]
    if not wide:
        sys.exit("Found no wide instructions at all: is this an x86-64 build with symbols?")
    if leaks := sorted({name for name, isa in wide if name in narrower_than[isa]}):
        sys.exit("Wide instructions leak through:\n" + output("c++filt", *leaks))
    print(
        f"{len(dict(wide))} functions hold wide instructions, and none is shared with narrower code"
    )


if __name__ == "__main__":
    main()
