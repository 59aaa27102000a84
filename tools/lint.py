"""Runs clang-format, clang-tidy, ruff and mypy on the project's files, or on those named."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# It lends its flags to a file that the build does not compile, such as a fuzz target.
PLAIN_FILE = "server/core/names.cc"
INCLUDE = re.compile(rb'^#include "([^"]+)"', re.MULTILINE)
SHAPING_FLAG = re.compile(r" (-D\S+|-I\S+|-isystem \S+|-std=\S+)")
PRECOMPILED = re.compile(r" -include (\S+cmake_pch\.hxx)")


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def succeeds(command: list[str | Path], files: list[str]) -> bool:
    return not files or subprocess.run([*command, *files]).returncode == 0


class Tidy:
    """clang-tidy, skipping files that passed before with the same text, headers and settings."""

    def __init__(self, tools: Path, build: Path) -> None:
        self.tools = tools
        self.generated = build / "generated"
        self.include_roots = [ROOT, self.generated, ROOT / "client/cpp/include"]
        self.passed = tools.parent / "clang-tidy-passed"
        self.passed.mkdir(exist_ok=True)
        self.commands: dict[str, str] = {}
        self.units: dict[str, str] = {}
        for entry in json.loads((build / "compile_commands.json").read_text()):
            unit = Path(entry["file"])
            for source in {unit, *sources_of(unit)}:
                self.commands[os.path.relpath(source, ROOT)] = entry["command"]
                self.units[os.path.relpath(source, ROOT)] = os.path.relpath(unit, ROOT)
        self.lock = threading.Lock()

    def flags(self, command: str) -> list[str]:
        """A GCC command's macros and include paths. GCC searches the toolchain's unasked."""
        own = shlex.split(" ".join(SHAPING_FLAG.findall(command)))
        return [*own, "-isystem", f"{sys.prefix}/include", "-isystem", str(self.generated)]

    def precompiled(self, header: Path) -> Path:
        """Clang's own build of one of the build's precompiled headers. It halves a file's time."""
        pch = header.with_suffix(".clang")
        with self.lock:
            if not pch.exists() or pch.stat().st_mtime < header.stat().st_mtime:
                flags = [
                    *self.flags(self.commands[PLAIN_FILE]),
                    "-w",
                    "-fpch-instantiate-templates",
                ]
                output(self.tools / "clang++", *flags, "-c", "-xc++-header", header, "-o", pch)
        return pch

    def fingerprint(self, file: str) -> str:
        seen = {ROOT / file, ROOT / ".clang-tidy", ROOT / "environment.yml"}
        todo = [ROOT / file]
        while todo:
            for name in included(todo.pop()):
                found = {root / name for root in self.include_roots if (root / name).exists()}
                todo += found - seen
                seen |= found
        digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in seen)
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def check(self, file: str) -> bool:
        stamp = self.passed / self.fingerprint(file)
        if stamp.exists():
            return True
        command = self.commands.get(file, self.commands[PLAIN_FILE])
        flags = self.flags(command)
        for header in PRECOMPILED.findall(command):
            flags += ["-include-pch", str(self.precompiled(Path(header)))]
        run = subprocess.run(
            [self.tools / "clang-tidy", "--quiet", "--config-file=.clang-tidy", file, "--", *flags],
            capture_output=True,
            text=True,
        )
        if run.returncode == 0:
            stamp.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0


@cache
def included(file: Path) -> list[str]:
    return [name.decode() for name in INCLUDE.findall(file.read_bytes())]


def sources_of(unit: Path) -> list[Path]:
    """The project's files in one unit of a unity build."""
    if unit.parent.name != "Unity":
        return [unit]
    return [ROOT / name for name in included(unit)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="a configured build")
    parser.add_argument("--format", action="store_true", help="reformat instead of checking")
    parser.add_argument("files", nargs="*", help="files or folders")
    args = parser.parse_args()

    os.chdir(ROOT)
    tools = Path(output("tools/environment", "tools/lint-environment.yml")) / "bin"
    listing = output("git", "ls-files", "-zco", "--exclude-standard", "--", *args.files)
    files = [file for file in listing.split("\0") if os.path.isfile(file)]
    cpp = [file for file in files if file.endswith((".cc", ".h", ".proto"))]
    python = [file for file in files if file.endswith(".py") and "_pb2" not in file]

    if args.format:
        results = [
            succeeds([tools / "clang-format", "-i"], cpp),
            succeeds([tools / "ruff", "check", "-q", "--fix-only"], python),
            succeeds([tools / "ruff", "format", "-q"], python),
        ]
        return 0 if all(results) else 1

    typed = [file for file in python if "tests" not in Path(file).parts]
    results = [
        succeeds([tools / "clang-format", "--dry-run", "--Werror"], cpp),
        succeeds([tools / "ruff", "check", "-q"], python),
        succeeds([tools / "ruff", "format", "-q", "--check"], python),
        succeeds([tools / "mypy", "--python-executable", sys.executable], typed),
    ]
    tidy = Tidy(tools, args.build.resolve())
    sources = [file for file in cpp if file.endswith(".cc")]
    # Most of the time goes on headers, so a whole run takes files together, as the build does.
    if not args.files:
        sources = sorted({tidy.units.get(file, file) for file in sources})
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results += pool.map(tidy.check, sources)
    print("lint passed" if all(results) else "lint failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
