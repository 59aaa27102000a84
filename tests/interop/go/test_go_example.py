import subprocess

from support.daemon import ROOT


def test_the_example_tells_a_published_table_from_a_failed_one(daemon):
    def wait_for(table):
        command = [ROOT / "examples/go/run.sh", daemon.address, table]
        return subprocess.run(command, capture_output=True, text=True)

    daemon("publish", "good", "-", "--min-rows", 1, stdin="id\n1\n").expect(0)
    daemon("publish", "bad", "-", "--min-rows", 9, stdin="id\n1\n").expect(1)
    good, bad = wait_for("good"), wait_for("bad")
    assert good.stdout == f"ready at {daemon.published}/good.csv\n", good.stderr
    assert bad.returncode == 1 and "not ready" in bad.stderr
