"""Run clang-tidy once on each source file of a configured build."""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build
    # A kernel has a command for each instruction set. The last, and widest, stands for them all.
    commands = {
        one["file"]: one for one in json.loads((build / "compile_commands.json").read_text())
    }
    # The consumers are a project of their own, and need only the public headers.
    for path in (ROOT / "tests/consumer").iterdir():
        if standard := {".c": "c99", ".cpp": "c++20"}.get(path.suffix):
            compiler = "cc" if path.suffix == ".c" else "c++"
            arguments = [compiler, f"-std={standard}", f"-I{ROOT}/cpp/include", str(path)]
            commands[str(path)] = {
                "directory": str(ROOT),
                "file": str(path),
                "arguments": arguments,
            }
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))

    def passes(file: str) -> bool:
        command = ["clang-tidy", "--quiet", "-p", folder, file]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            print(result.stdout, result.stderr, flush=True)
        return not result.returncode

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, commands)).count(False)
    print(f"clang-tidy: {failures} of {len(commands)} files have findings")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
