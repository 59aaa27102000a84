"""`make package` and `make install`, used where neither the checkout nor the toolchain exists."""

import os
import shlex
import subprocess

from support.daemon import BUILD, ROOT

PRESET = BUILD.name.partition("-")[2] or "release"
TOOLCHAIN = os.environ["TOLLKEEPER_TOOLCHAIN"]

JOB = """
set -eu
mkfifo ready
tollkeeperd --home home --listen 127.0.0.1:0 --http 127.0.0.1:0 >ready &
trap "kill $!" EXIT
read -r _ _ grpc _ <ready
export TOLLKEEPER_SERVER=${grpc#grpc=}
printf 'id\\n1\\n1\\n' | tollkeeper publish sales - --unique id && exit 1
printf 'id\\n1\\n2\\n' | tollkeeper publish sales - --unique id --expect 'id > 0'
tollkeeper wait sales
"""


def make(*words, cwd=ROOT):
    command = ["make", "--no-print-directory", f"PRESET={PRESET}", *words]
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_the_job(prefix, folder, *hidden):
    """Empty file systems cover the build's folders, in a mount namespace of the job's own."""
    covers = [f"mount -t tmpfs none {shlex.quote(str(p))}" for p in (TOOLCHAIN, ROOT, *hidden)]
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(folder)}
    env["TOLLKEEPER_SYSTEM_SETTINGS"] = os.devnull
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", "\n".join([*covers, JOB])]
    subprocess.run(command, cwd=folder, env=env, check=True, timeout=120)
    assert (folder / "home/published/sales.csv").read_text() == "id\n1\n2\n"
    for program in ("tollkeeperd", "tollkeeper"):
        dynamic = subprocess.check_output(["readelf", "-d", prefix / "bin" / program], text=True)
        assert "path: [$ORIGIN/../lib/tollkeeper]\n" in dynamic


def test_the_archive_runs_wherever_it_is_unpacked(tmp_path):
    archive = ROOT / make("package").splitlines()[-1]
    prefix = tmp_path / "some where"
    prefix.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", prefix, "--strip-components=1"], check=True)
    run_the_job(prefix, tmp_path)


def test_a_clone_installs_the_programs_and_a_library_that_cmake_finds(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    subprocess.run(["git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone], check=True)
    make("install", f"PREFIX={prefix}", cwd=clone)
    run_the_job(prefix, tmp_path, clone)

    example = (clone / "examples/cpp").rename(tmp_path / "example")
    clone.rename(tmp_path / "gone")
    flags = ["-GNinja", "-DCMAKE_C_COMPILER=gcc", "-DCMAKE_CXX_COMPILER=g++"]
    flags.append(f"-DCMAKE_PREFIX_PATH={prefix};{TOOLCHAIN}")
    subprocess.run(["cmake", "-S", example, "-B", example / "build", *flags], check=True)
    subprocess.run(["cmake", "--build", example / "build"], check=True)
