"""The C++ library as others get it: installed, found by CMake, and linked into the example."""

import os
import subprocess

from support.daemon import BUILD, ROOT


def test_the_example_builds_against_the_installed_library(daemon, tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    toolchain = os.environ["TOLLKEEPER_TOOLCHAIN"]
    cache = (BUILD / "CMakeCache.txt").read_text()
    sanitize = cache.split("TOLLKEEPER_SANITIZE:STRING=")[1].split("\n")[0]
    configure = [
        *("-S", ROOT / "examples/cpp", "-B", build, "-G", "Ninja"),
        *("-DCMAKE_C_COMPILER=gcc", "-DCMAKE_CXX_COMPILER=g++"),
        f"-DCMAKE_PREFIX_PATH={prefix};{toolchain}",
        f"-DCMAKE_EXE_LINKER_FLAGS={sanitize and '-fsanitize=' + sanitize}",
    ]
    install = ["--install", BUILD, "--component", "client", "--prefix", prefix]
    for words in (install, configure, ["--build", build]):
        subprocess.run(["cmake", *words], check=True)

    def publish(data):
        command = [build / "publish_sales", "/dev/stdin", "2026-01-15"]
        env = {**daemon.env, "TOLLKEEPER_SERVER": daemon.address}
        return subprocess.run(command, input=data, text=True, env=env).returncode

    assert publish("id,amount\n1,0\n") == 1
    assert publish("id,amount\n1,10\n") == 0
    assert (daemon.published / "sales/ds=2026-01-15/data.csv").read_text() == "id,amount\n1,10\n"
