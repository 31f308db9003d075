"""The C++ microbenchmarks as tables: each call's time, and its share of the machine's limit."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

import kplane as kp
from harness import print_header, print_machine, print_row, rounded

PROGRAM = Path(__file__).resolve().parents[2] / "build/release/bench/cpp/kplane_bench"
# The calls that share a table, and a pattern for their cases.
TABLES = [
    ("forward|adjoint|fbp", "d:.*/batch:1/float32"),
    ("forward|adjoint|fbp", "drawn:.*/float32"),
    (
        "direct_forward|direct_adjoint|filter|backproject_at",
        "d:(2/m:1/n:512|3/m:2|4/m:2|5/m:2).*/float32",
    ),
    ("network|network_gradient|network_backward|correlate|atom_matrix", "d:.*/batch:10000/float32"),
    ("sample_stiefel|retract", "d:.*/batch:2.*/float64"),
]


def measure(calls: str, cases: str) -> dict:
    pattern = f"^({calls})/{cases}/threads:{kp.get_num_threads()}/"
    options = [f"--benchmark_filter={pattern}", "--benchmark_format=json"]
    return json.loads(subprocess.check_output([PROGRAM, *options]))


def print_table(calls: str, runs: list[dict]) -> None:
    rows = defaultdict(dict)
    for run in runs:
        call, *case = run["name"].split("/")[:-3]
        # The direct method has fewer views than the other calls on its grid.
        case = [part for part in case if not (part.startswith("P:") and "direct" in calls)]
        share = max(run["%arithmetic"], run["%bandwidth"])
        mark = "" if share == run["%arithmetic"] else "†"
        name = ", ".join(case).replace("drawn:", "").replace(":", "=").removesuffix(", batch=1")
        rows[name][call] = f"{rounded(run['real_time'] / 1e3)} ms, {share:.0f}%{mark}"
    print_header("case", *(f"`{call}`" for call in calls.split("|")))
    for case, cells in rows.items():
        print_row(case, *(cells[call] for call in calls.split("|")))
    print()


def main() -> None:
    print_machine()
    for calls, cases in TABLES:
        report = measure(calls, cases)
        print_table(calls, report["benchmarks"])
    print("The limits are", report["context"][f"peaks of {kp.get_num_threads()} thread(s)"] + ".")


if __name__ == "__main__":
    main()
