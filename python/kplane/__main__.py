"""Say where the C and C++ library inside this package is."""

import argparse
from pathlib import Path

from . import __version__, _core

_FOLDERS = {
    "cmake-dir": ("lib/cmake/kplane", "for CMake's kplane_DIR"),
    "pkgconfig-dir": ("lib/pkgconfig", "for PKG_CONFIG_PATH"),
    "include-dir": ("include", "of the headers"),
    "library-dir": ("lib", "of the shared library"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m kplane", description=__doc__)
    choices = parser.add_mutually_exclusive_group(required=True)
    choices.add_argument("--version", action="version", version=__version__)
    for name, (folder, purpose) in _FOLDERS.items():
        choices.add_argument(
            f"--{name}",
            dest="folder",
            action="store_const",
            const=folder,
            help=f"the folder {purpose}",
        )
    # In an editable install, what was built is not beside this file.
    print(Path(_core.__file__).parent / parser.parse_args().folder)


if __name__ == "__main__":
    main()
