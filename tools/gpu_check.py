"""Build, test, sanitise and benchmark on a GPU with no network, and write a report.

Every step has a time limit, and these add up to under ten minutes. A step that fails does not stop
the rest, unless it is the build. docs/gpu.md says what the machine needs.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/gpu"
SITE = BUILD / "site"
# Every kernel, on sizes that the sanitizers can bear.
SANITISED_TESTS = (
    "has_its_transpose and (2-1 or 3-2 or 4-2 or plane or tilt-turned) or weighted_mean"
    " and 3-2 or shift_and_scale or documented_stream or retraction or skip_connection or splines"
    " or parameters_may or same_entries or density_of_a_gaussian and 3-3-2"
    " or josephs_sum and (2-1 or 3-2 or 4-3) or full_turn_that"
)


class Step(NamedTuple):
    name: str
    seconds: int
    command: list[str]


def plan(wheels: Path, rehearsal: bool) -> list[Step]:
    python, pytest = (
        [sys.executable],
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"],
    )
    pip = [*python, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--target", str(SITE)]
    pip.append("--ignore-requires-python")  # the machine's CuPy and PyTorch decide the version
    # A rehearsal has no card to ask for its architecture.
    options = [
        f"-Cbuild-dir={BUILD}/objects",
        f"-Ccmake.define.CMAKE_CUDA_ARCHITECTURES={90 if rehearsal else 'native'}",
    ]
    device = "cpu" if rehearsal else "cuda"
    probe = "import kplane as kp; kp.show_config()" + "; kp.sample_stiefel(1, 1, 1, device=0)" * (
        not rehearsal
    )
    chosen = "cpu" if rehearsal else "cupy or torch or staged or test_devices"

    def sanitizer(tool: str) -> Step:
        prefix = [
            "compute-sanitizer",
            "--tool",
            tool,
            "--error-exitcode",
            "1",
            "--kernel-name",
            "kns=kplane",
        ]
        tests = ["-k", f"{'cpu' if rehearsal else 'cupy'} and ({SANITISED_TESTS})"]
        return Step(tool, 40, [*prefix * (not rehearsal), *pytest, *tests])

    def benchmark(name: str, seconds: int, options: str = "", rehearsed: str = "") -> Step:
        chosen = ((rehearsal and rehearsed) or options).split()
        script = [*python, f"bench/python/{name}.py", "--device", device, *chosen]
        return Step(f"benchmark: {name}", seconds, script)

    return [
        Step("install", 15, [*pip, *map(str, sorted(wheels.glob("*.whl")))]),
        Step("build", 130, [*pip, "--no-build-isolation", *options, str(ROOT)]),
        Step("probe", 15, [*python, "-c", probe]),
        Step(
            "tests", 110, [*pytest, "-p", "xdist", "-n", str(min(8, os.cpu_count())), "-k", chosen]
        ),
        Step(
            "PyTorch",
            30,
            [*pytest, "tests/adapters/test_torch.py", "-k", f"{device} and not compiled"],
        ),
        sanitizer("memcheck"),
        sanitizer("racecheck"),
        benchmark("gpu_transform", 60, "--rows 0 2 5 6 7 1 4 3", "--rows 0 6 7"),
        benchmark("atoms", 55, "--rows 0 1 2 3", "--rows 4"),
        benchmark("haar", 15, "--rows 3 4", "--rows 3"),
        benchmark("native_space", 25),
        benchmark("direct", 20, "--no-astra"),
        benchmark("solver", 40, "--rows 2 --rounds 3", "--rows 0 --rounds 3"),
    ]


def run(step: Step, slack: float) -> tuple[str, str]:
    """Return the outcome and the output."""
    variables = {"PYTHONPATH": str(SITE), "CMAKE_PREFIX_PATH": str(SITE), "PYTHONUNBUFFERED": "1"}
    # A warning from one of the machine's own plugins would stop the tests.
    variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    if not shutil.which(step.command[0]):
        return "FAILED", f"{step.command[0]} is not on the path"
    with subprocess.Popen(
        step.command,
        cwd=ROOT,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=step.seconds + slack)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return "FAILED: out of time", process.communicate()[0]
    return "FAILED" if process.returncode else "passed", output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wheels", type=Path, default=ROOT / "wheels")
    parser.add_argument("--report", type=Path, default=ROOT / "out/gpu-report.md")
    parser.add_argument(
        "--rehearsal", action="store_true", help="run the steps on the CPU, with no time limit"
    )
    options = parser.parse_args()
    if not any(options.wheels.glob("*.whl")):
        sys.exit(
            f"{options.wheels} holds no wheels: run `make gpu-wheels` where there is a network"
        )
    shutil.rmtree(SITE, ignore_errors=True)
    options.report.parent.mkdir(parents=True, exist_ok=True)
    report = f"# GPU check{': a rehearsal on the CPU' * options.rehearsal}\n"
    # Time that a step does not use passes to the next.
    slack, failed = 36_000.0 * options.rehearsal, False
    for step in plan(options.wheels, options.rehearsal):
        start = time.monotonic()
        outcome, output = run(step, slack)
        seconds = time.monotonic() - start
        slack, failed = slack + step.seconds - seconds, failed or outcome != "passed"
        tables = outcome == "passed" and step.name.startswith("benchmark")
        body = output if tables else f"```\n{output[-20_000:].strip()}\n```\n" * bool(output)
        section = f"\n## {step.name}: {outcome}, {seconds:.0f} s\n\n{body}"
        print(section, end="", flush=True)
        options.report.write_text(report := report + section)
        if failed and step.name in ("install", "build", "probe"):
            break
    sys.exit(failed)


if __name__ == "__main__":
    main()
