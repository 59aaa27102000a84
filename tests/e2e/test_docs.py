"""The manual's examples run as they are written, and what it names exists."""

import hashlib
import os
import re
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import manual
from support.api import Api
from support.daemon import BIN, BUILD, ROOT, Daemon
from support.manual import PAGES
from support.programs import require_programs

# The blocks that cannot run here, by their page and some of their text, with what covers them.
ELSEWHERE = {
    ("README", "make demo"): "test_cli.py runs the demo",
    ("access", "tollkeeper doctor"): "test_the_access_page_leads_to_a_guarded_daemon, below",
    ("airflow", ""): "make interop-airflow",
    ("backends", "psql -U etl"): "tests/backends/postgres_test.cc has these roles and steps",
    ("backends", "catalog_plugin.py"): "test_plugins.py",
    ("cpp-client", "cmake"): "test_cli_package.py",
    ("iceberg", ""): "make interop-iceberg",
    ("operations", "docker compose"): "not run: make interop-deploy validates the file",
    ("operations", "kubectl"): "not run: make interop-deploy builds the manifests",
    ("operations", "systemctl"): "not run: make interop-deploy verifies the unit",
    ("operations", "pg_dump"): "test_operations.py",
    ("operations", "pg_restore"): "test_operations.py",
    ("python", "pip install"): "make interop-python",
    ("python", "examples/go"): "make interop-go",
    ("s3", "aws s3 cp"): "test_s3.py has these steps, on an S3 server",
}
# What a page takes for granted, beside the sample files.
DAY = "--ctx ds=2026-01-15"
GIVEN = {
    "history": "for file in orders sales; do tollkeeper publish sales $file.csv --min-rows 1; done",
    "python": f"""printf '[[reads]]\\ntable = "sales"\\ncontext.ds = "2026-01-15"' >tollkeeper.toml
        tollkeeper publish sales sales.csv {DAY} --min-rows 1""",
    "signals": f"""for table in sales customers daily_revenue; do
        tollkeeper signal emit $table; tollkeeper signal emit $table {DAY}; done""",
}
PROGRAMS = {"tollkeeper", "cat", "curl", "export", "source"}

ADDRESS = re.compile(r"(?<![\w.-])(?:localhost|127\.0\.0\.1|gate[\w.-]*):(743[34])\b")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
SHELL = ("sh", "console")


def runs_here(block):
    return not any(block.page == page and text in block.text for page, text in ELSEWHERE)


def pages_with(*languages):
    return sorted({block.page for block in manual.blocks(*languages) if runs_here(block)})


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    rows = [
        f"{n},{n},{n % 90},{n % 400 + 1}.50,0.01,shipped,{n}@example.com,2026-01-14,2026-01-15\n"
        for n in range(1, 1201)
    ]
    header = "id,order_id,customer_id,amount,discount,status,email,placed_at,shipped_at\n"
    for name in ("sales", "orders", "customers", "out"):
        Path(f"{name}.csv").write_text(header + "".join(rows))


def certify(folder):
    """Writes a certificate for loopback that is its own authority."""
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=tollkeeper"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem"
    command = ["openssl", *request.split(), *files.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / "ca.pem").write_bytes((folder / "server.pem").read_bytes())


def aimed_at(daemon, text):
    """Puts the test's own daemon in place of every address, and insists that no other is left."""
    own = {"7433": daemon.address, "7434": daemon.http_address}
    text = ADDRESS.sub(lambda found: own[found[1]], text)
    hosts = re.findall(r"\w://([^/\s'\"]+)|(?<![\w:.-])([\w.-]+:\d{4,5})\b", text)
    assert {"".join(host) for host in hosts} <= set(own.values()), "list this block in ELSEWHERE"
    return text


def run(daemon, *command, check=True):
    env = {
        **daemon.env,
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "client/python/src"),
        "TOLLKEEPER_SERVER": daemon.address,
        "no_proxy": "*",
    }
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 or not check, f"{command[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def bash(daemon, script, check=True):
    script = aimed_at(daemon, script) + "\nfor job in $(jobs -p); do wait $job; done" * check
    return run(daemon, "bash", "-euo", "pipefail", "-c", script, check=check)


def command_lines(block):
    """A shell block's commands, each on one line, with the output that is shown for it."""
    text = block.text.replace("\\\n", " ")
    if block.language == "console":
        return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
    # Flags alone are shown apart from their command.
    text = re.sub("^--", "tollkeeper check orders.csv --", text, flags=re.M)
    return [(line, "") for line in text.splitlines() if line and not line.startswith("#")]


@pytest.mark.parametrize("page", pages_with(*SHELL))
def test_shell_examples_run(daemon, page):
    bash(daemon, GIVEN.get(page, ""))
    for block in manual.blocks("toml", page=page):
        if block.text.startswith("# tollkeeper.toml\n"):
            Path("tollkeeper.toml").write_text(block.text)
    for block in filter(runs_here, manual.blocks(*SHELL, page=page)):
        require_programs(*(name for name in ("curl", "jq") if f"{name} " in block.text))
        lines = command_lines(block)
        programs = {re.sub(r"^\w+=\$\(", "", line).split()[0] for line, _ in lines}
        assert programs <= PROGRAMS and " -- " not in block.text, f"{block}: list it in ELSEWHERE"
        if block.language == "sh":
            bash(daemon, "\n".join(line for line, _ in lines))
            continue
        for line, shown in lines:
            if line.startswith("cat "):
                Path(line.removeprefix("cat ")).write_text(shown)
            # Where the output is shown, it tells a refusal from a fault.
            printed = bash(daemon, line, check=not shown)
            assert not shown or printed == shown, str(block)


def test_python_examples_run(daemon):
    assert pages_with("python") == ["python"]
    bash(daemon, GIVEN["python"])
    certify(Path.cwd())
    Path("token").write_text("secret")
    script = "\n".join(block.text for block in manual.blocks("python", page="python"))
    script += "\nassert not Balanced().run('out.csv').passed"
    printed = run(daemon, sys.executable, "-c", aimed_at(daemon, script))
    assert "sales/ds=2026-01-15/data.csv" in printed and "id,order_id" in printed
    assert Path("published/sales.csv").read_text() == Path("out.csv").read_text()


def test_cpp_examples_compile():
    text = "".join(block.text for block in manual.blocks("cpp"))
    top = re.compile(r"^(?:#include|namespace) .*\n", re.M)
    Path("tour.cc").write_text(
        "".join(top.findall(text))
        + "void WriteSalesTo(const std::string& ref);\n"
        + "absl::Status Tour(std::string day, std::string job, std::string cache_folder) {\n"
        + top.sub("", text)
        + "return absl::OkStatus();\n}\n"
    )
    folders = [ROOT / "client/cpp/include", BUILD / "generated"]
    folders.append(Path(os.environ["TOLLKEEPER_TOOLCHAIN"], "include"))
    includes = [f"-I{folder}" for folder in folders]
    subprocess.run(["g++", "-std=c++23", "-fsyntax-only", *includes, "tour.cc"], check=True)


def test_the_access_page_leads_to_a_guarded_daemon(daemon):
    create, doctor = manual.blocks("sh", page="access")
    token = bash(daemon, create.text).split()[0]
    certify(Path.cwd())
    # The daemon's flags keep it on loopback.
    with Daemon(Path.cwd(), manual.blocks("toml", page="access")[0].text) as guarded:
        assert "OK" in bash(guarded, doctor.text.replace("tollkeeper_...", token))
        guarded("doctor", "--ca-file", "ca.pem").expect(6)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """One daemon for the tests that change nothing in it."""
    with Daemon(tmp_path_factory.mktemp("home")) as daemon:
        yield daemon


def toml_of(block):
    return block.text.replace("9f2c...", hashlib.sha256().hexdigest())


def confined(settings, nowhere, folder):
    """Makes every host the address `nowhere`, and puts every path in `folder`."""
    tables = re.split(r"^(?=\[)", settings, flags=re.M)
    in_aws = 's3_endpoint = "https://aws"\n'
    text = "".join(t + in_aws * ("s3://" in t and "endpoint" not in t) for t in tables)
    text = re.sub(r'(?<!s3)(://(?:\w+@)?)[\w.:-]+|(address = ")[^"]+', rf"\1\g<2>{nowhere}", text)
    return re.sub(r'("|\w:///?)/(?=\w)', rf"\1{folder}/", text)


def is_manifest(block):
    return bool({"tables", "reads"} & set(tomllib.loads(toml_of(block))))


@pytest.mark.parametrize("block", [b for b in manual.blocks("toml") if is_manifest(b)], ids=str)
def test_manifests_parse(plain, block):
    parsed = Api(plain).ParseContracts(content=block.text.encode())
    assert parsed.contracts or parsed.reads


@pytest.mark.parametrize("block", [b for b in manual.blocks("toml") if not is_manifest(b)], ids=str)
def test_settings_parse(plain, block):
    here, text = Path.cwd(), toml_of(block)
    if "client" in tomllib.loads(text):
        Path("client.toml").write_text(text)
        plain("settings", "show", "--client", "--settings", "client.toml").expect(0)
    Path("access.toml").write_text(text if "[callers." in text else "[callers.someone]")
    if "[callers." in text:
        text = 'access.file = "access.toml"\n'
    if 'connection = "dw"' in text and "[connections.dw]" not in text:
        text += '[connections.dw]\nurl = "postgresql://auditor@db/analytics"\n'

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        text = confined(text, nowhere, here)
        certify(here)
        for name in re.findall(r'(?:password|token|secret)_file = "(.*)"', text):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text("secret")
        env = {name: f"http://{nowhere}" for name in re.findall(r'_env = "(\w+)"', text)}
        env |= {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
        # The daemon reads every setting, and stops at this last one before it opens its store.
        daemon = Daemon(here, text + "[zzz]\nlast = true\n", env=env)
        done = subprocess.run(daemon.command, env=daemon.env, capture_output=True, timeout=60)
    assert b"zzz.last is not a known setting" in done.stderr


@pytest.fixture(scope="module")
def commands():
    """Each command's flags, by its words. The daemon's are under its own name."""

    def output(*words):
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    found, waiting = {("tollkeeperd",): set(FLAG.findall(output(BIN / "tollkeeperd", "-h")))}, [()]
    while waiting:
        words = waiting.pop()
        text = output(BIN / "tollkeeper", *words, "--help")
        if children := re.findall(r"^  (\w+)", text.partition("Commands:")[2], re.M):
            waiting += [(*words, child) for child in children]
        else:
            found["tollkeeper", *words] = {"--help", *re.findall(r"^  (--[\w-]+)", text, re.M)}
    return found


def test_every_command_and_flag_is_documented(commands):
    spans = manual.spans(PAGES["cli"]) + [b.text for b in manual.blocks("sh", page="cli")]
    for _, *words in commands:
        pattern = r" (\S+\|)?".join(words)
        assert any(re.search(rf"(^|tollkeeper ){pattern}\b", span) for span in spans), words
    text = " ".join(path.read_text() for path in PAGES.values())
    named = set(FLAG.findall(re.sub(r"--\[no-\]([\w-]+)", r"--\1 --no-\1", text)))
    assert {flag for flags in commands.values() for flag in flags} - named == set()


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_that_a_page_names_exist(commands, page):
    spans = manual.spans(PAGES[page])
    loose = {flag for span in spans if span.startswith("--") for flag in FLAG.findall(span)}
    assert loose - {flag for flags in commands.values() for flag in flags} == set()

    lines = [line for block in manual.blocks(*SHELL, page=page) for line, _ in command_lines(block)]
    starts = {words[1] for words in commands if words[1:]}
    lines += [f"tollkeeper {s}" if s.split()[0] in starts and "--" in s else s for s in spans]
    for line in lines:
        for typed in re.findall(r"(?:^|[ (])(tollkeeperd? [a-z-].*?)(?= -- | [|#] |\)$|$)", line):
            words = tuple(typed.split())
            # A heading, such as `tollkeeper session`, has the flags of all that is under it.
            meant = [c for c in commands if c[: len(words)] == words[: len(c)]]
            assert meant, line
            assert set(FLAG.findall(typed)) <= set().union(*map(commands.get, meant)), line


def sources(*folders):
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    return " ".join(p.read_text() for p in files if p.suffix in (".cc", ".h", ".py", ".proto"))


def stem(key):
    """A credential goes by one name, whether it is in a variable or a file."""
    return re.sub("_(env|file)$", "", key)


def test_the_settings_and_variables_are_those_of_the_programs(plain):
    spans = [span for path in PAGES.values() for span in manual.spans(path)]
    code = " ".join(spans + [block.text for block in manual.blocks("toml")])
    getters = "String|Strings|Choice|Bool|Integer|Duration|Bytes|Location|Locations|Secret"
    read = set(re.findall(rf'\.(?:{getters})\(\s*"([a-z_]+)"', sources("server")))
    shown = {each["key"] for each in plain("settings", "show", "--json").json["settings"]}
    read |= {key.rpartition(".")[2] for key in shown}
    assert set(map(stem, read)) - set(map(stem, re.findall(r"\w+", code))) == set()

    sections = "|".join({key.partition(".")[0] for key in shown if "." in key})
    dotted = {span for span in spans if re.fullmatch(rf"({sections})\.[a-z_]+", span)}
    files = {span for span in dotted if span.endswith((".toml", ".md", ".h", ".cc"))}
    assert set(map(stem, dotted - files)) - set(map(stem, shown)) == set()

    known = sources("server", "client") + (ROOT / "tools/environment").read_text()
    known += (ROOT / "tools/with-toolchain").read_text()
    known += " ".join("TOLLKEEPER_" + key.upper().replace(".", "_") for key in shown)
    known += " ".join("TOLLKEEPER_" + key.upper().removeprefix("CLIENT.") for key in shown)
    named = set(re.findall(r"\bTOLLKEEPER_[A-Z_]*[A-Z]\b", code))
    assert {name for name in named if name not in known} == set()


def test_the_make_targets_exist():
    rules = subprocess.run(["make", "-pRrq", "clean"], cwd=ROOT, capture_output=True, text=True)
    targets = set(re.findall(r"^([\w-]+):", rules.stdout, re.M))
    lines = [span for path in PAGES.values() for span in manual.spans(path)]
    lines += [line for block in manual.blocks(*SHELL) for line, _ in command_lines(block)]
    assert {line.split()[1] for line in lines if re.match("make [a-z]", line)} - targets == set()


def test_links_resolve_and_every_page_can_be_reached():
    broken, reached = [], set()
    for path in PAGES.values():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", manual.prose(path)):
            file, _, anchor = link.partition("#")
            target = (path.parent / file).resolve() if file else path
            if not target.exists() or (anchor and anchor not in manual.anchors(target)):
                broken.append(f"{path.name}: {link}")
            if path == PAGES["README"]:
                reached.add(target)
    assert broken == []
    assert set(PAGES.values()) - reached == {PAGES["README"]}


def test_every_block_is_of_a_known_kind_and_every_exemption_is_in_use():
    fences = sum(path.read_text().count("```") for path in PAGES.values())
    known = manual.blocks(*SHELL, "python", "cpp", "toml", "cmake", "sql", "json", "")
    assert fences == 2 * len(known)
    for page, text in ELSEWHERE:
        assert any(text in b.text for b in manual.blocks(*SHELL, "python", page=page)), (page, text)
