"""Runs clang-format, clang-tidy, ruff and mypy on the project's files, or on those named."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(rb'^#include "([^"]+)"', re.MULTILINE)
# GCC's precompiled headers mean nothing to clang.
GCC_ONLY = re.compile(r" -Winvalid-pch| -fpch-preprocess| -include \S+cmake_pch\.hxx")


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def succeeds(command: list[str | Path], files: list[str]) -> bool:
    return not files or subprocess.run([*command, *files]).returncode == 0


class Tidy:
    """clang-tidy, skipping files that passed before with the same text, headers and settings."""

    def __init__(self, tools: Path, build: Path) -> None:
        self.program = tools / "clang-tidy"
        self.include_roots = [ROOT, build / "generated", ROOT / "client/cpp/include"]
        self.passed = tools.parent / "clang-tidy-passed"
        self.passed.mkdir(exist_ok=True)
        self.flags = {
            os.path.relpath(entry["file"], ROOT): shlex.split(GCC_ONLY.sub("", entry["command"]))
            for entry in json.loads((build / "compile_commands.json").read_text())
        }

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
        # A file that the build does not compile, such as a fuzz target, borrows the daemon's flags.
        command = self.flags.get(file, self.flags["server/core/names.cc"])
        # GCC searches the toolchain's headers unasked, so CMake leaves them out.
        flags = [*command[1 : command.index("-o")], "-isystem", f"{sys.prefix}/include"]
        run = subprocess.run(
            [self.program, "--quiet", file, "--", *flags], capture_output=True, text=True
        )
        if run.returncode == 0:
            stamp.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0


@cache
def included(file: Path) -> list[str]:
    return [name.decode() for name in INCLUDE.findall(file.read_bytes())]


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
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results += pool.map(tidy.check, [file for file in cpp if file.endswith(".cc")])
    print("lint passed" if all(results) else "lint failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
