"""Install the package from a wheel, an sdist and a git URL, and run its demo outside the checkout.

Each gets a new environment. The git URL takes what is committed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The wheel has the default build. The others would only repeat its long compilation of CUDA.
NO_CUDA = {"SKBUILD_CMAKE_DEFINE": "KPLANE_CUDA=OFF"}
CARRIED = ["py.typed", "_core.pyi", "include/kplane/kplane.h", "lib/libkplane.so"]


def run(*command: object, **options: object) -> None:
    subprocess.run([*map(str, command)], check=True, **options)


def check(folder: Path, requirement: str, variables: dict[str, str]) -> None:
    print(f"Installing {requirement}", flush=True)
    python = folder / "bin/python"
    run(sys.executable, "-m", "venv", folder)
    run(python, "-m", "pip", "install", "--quiet", requirement, env=os.environ | variables)
    (package,) = folder.glob("lib/*/site-packages/kplane")
    if missing := [name for name in CARRIED if not (package / name).exists()]:
        sys.exit(f"The package lacks {missing}")
    run(python, shutil.copy(ROOT / "examples/demo.py", folder), cwd=folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        run(sys.executable, "-m", "build", "--quiet", "--sdist", "--wheel", "--outdir", work, ROOT)
        (wheel,), (sdist,) = work.glob("*.whl"), work.glob("*.tar.gz")
        check(work / "wheel", f"{wheel}[plot]", {})
        check(work / "sdist", f"{sdist}[plot]", NO_CUDA)
        check(work / "git", f"kplane[plot] @ git+{ROOT.as_uri()}", NO_CUDA)


if __name__ == "__main__":
    main()
