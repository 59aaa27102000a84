"""TLS and mutual TLS on both ports, their renewal, and listening beyond loopback."""

import http.client
import shutil
import ssl
import subprocess

import grpc
import pytest
from support.api import Api
from support.daemon import Daemon, eventually

TLS = 'reload_interval = "50ms"\ntls.cert_file = "server.pem"\ntls.key_file = "server.key"\n'
MUTUAL = TLS + 'tls.client_ca_file = "clients.pem"\n'
ACCESS = 'access.file = "access.toml"\n'
ROLES = """
[callers.loader]
write = ["sales.*"]
certificates = ["spiffe://test/loader"]
"""


class Authority:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        self.pem = self.make(name)

    def make(self, name, *flags):
        subprocess.run(
            [
                *("openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"),
                *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *flags),
                *("-keyout", f"{name}.key", "-out", f"{name}.pem"),
            ],
            cwd=self.folder,
            check=True,
            capture_output=True,
        )
        return self.folder / f"{name}.pem"

    def issue(self, name, other_name="IP:127.0.0.1"):
        return self.make(
            name,
            *("-CA", self.pem, "-CAkey", f"{self.name}.key"),
            *("-addext", f"subjectAltName={other_name}", "-addext", "basicConstraints=CA:FALSE"),
        )


def key_of(certificate):
    return certificate.with_suffix(".key")


def over_grpc(daemon, authority, client=None):
    """Whom a new connection's call is recorded as, or the code that it fails with."""
    identity = [key_of(client).read_bytes(), client.read_bytes()] if client else []
    api = Api(daemon, tls=grpc.ssl_channel_credentials(authority.pem.read_bytes(), *identity))
    api.options["wait_for_ready"] = False
    with api.channel:
        try:
            return api.EmitSignal(table="sales.eu").actor
        except grpc.RpcError as error:
            return error.code().name


def over_https(daemon, authority, client=None, path="/v1/signals/sales.eu"):
    """The status, or None if the handshake fails."""
    context = ssl.create_default_context(cafile=authority.pem)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if client:
        context.load_cert_chain(client, key_of(client))
    connection = http.client.HTTPSConnection(daemon.http_address, context=context, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except (ssl.SSLError, ConnectionError):
        return None
    finally:
        connection.close()


@pytest.fixture
def home(tmp_path):
    (tmp_path / "access.toml").write_text(ROLES)
    return tmp_path


@pytest.fixture
def authority(home):
    first = Authority(home, "first")
    first.issue("server")
    shutil.copy(first.pem, home / "clients.pem")
    return first


def test_both_ports_speak_only_tls_and_the_client_publishes_over_it(home, authority):
    with Daemon(home, TLS) as daemon:
        assert over_grpc(daemon, authority) == ""
        assert over_https(daemon, authority) == 200
        daemon("signal", "get", "sales.eu", "--retry-for", "0").expect(5)
        with pytest.raises((OSError, http.client.HTTPException)):
            daemon.http("/healthz")
        trust = ("--ca-file", authority.pem)
        daemon("publish", "sales.us", "-", "--min-rows", 1, *trust, stdin="id\n1\n").expect(0)
        assert "WARNING  tls" in daemon("doctor", *trust).expect(0).out


def test_a_certificate_names_its_caller(home, authority):
    loader = authority.issue("pod-7", "URI:spiffe://test/loader")
    unlisted = authority.issue("pod-8")
    foreign = Authority(home, "other").issue("pod-9", "URI:spiffe://test/loader")
    with Daemon(home, MUTUAL + ACCESS) as daemon:
        for client, by_grpc, by_https in [
            (loader, "loader", 200),
            (unlisted, "UNAUTHENTICATED", 401),
            (foreign, "UNAVAILABLE", None),
            (None, "UNAVAILABLE", 401),
        ]:
            assert over_grpc(daemon, authority, client) == by_grpc
            assert over_https(daemon, authority, client) == by_https
        assert over_https(daemon, authority, loader, "/v1/signals/hr.pay") == 403
        assert over_https(daemon, authority, None, "/readyz") == 200

    with Daemon(home, MUTUAL + ACCESS + 'tls.client_certificates = "optional"') as daemon:
        assert over_grpc(daemon, authority, loader) == "loader"
        assert over_grpc(daemon, authority) == "UNAUTHENTICATED"
        assert over_grpc(daemon, authority, foreign) != "loader"
    with Daemon(home, MUTUAL) as daemon:
        assert over_grpc(daemon, authority, unlisted) == "pod-8"


def test_certificates_are_renewed_without_a_restart_or_a_gap(home, authority):
    old_client = authority.issue("old")
    second = Authority(home, "second")
    new_client, renewed = second.issue("new"), second.issue("renewed")
    with Daemon(home, MUTUAL) as daemon:
        shutil.copy(renewed, home / "server.pem")
        eventually(lambda: "is not the key of" in daemon.log)
        assert over_grpc(daemon, authority, old_client) == "old"
        assert over_https(daemon, authority, old_client) == 200

        shutil.copy(second.pem, home / "clients.pem")
        shutil.copy(key_of(renewed), home / "server.key")
        eventually(lambda: over_grpc(daemon, second, new_client) == "new")
        assert over_https(daemon, second, new_client) == 200
        assert over_grpc(daemon, second, old_client) == "UNAVAILABLE"
        assert over_https(daemon, second, old_client) is None
        assert "PRIVATE KEY" not in daemon.log


@pytest.mark.usefixtures("authority")
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('tls.cert_file = "server.pem"', "tls.key_file is required"),
        (TLS + 'tls.client_certificates = "required"', "tls.client_ca_file is required"),
        (TLS.replace("server.key", "first.key"), "is not the key of"),
        (TLS.replace("server.pem", "access.toml"), "does not hold PEM certificates"),
        (TLS + 'tls.client_ca_file = "/dev/null"', "is empty"),
        ('access.file = ""', "access.file is empty"),
    ],
)
def test_half_a_setup_is_refused(home, settings, words):
    with pytest.raises(AssertionError, match=words), Daemon(home, settings):
        pass


@pytest.mark.usefixtures("authority")
@pytest.mark.parametrize("port", ["address", "http_address"])
def test_beyond_loopback_needs_tls_and_authentication_or_insecure(home, port):
    def beyond(settings):
        daemon = Daemon(home, settings)
        # The daemon does not count this spelling as loopback, yet nothing else can reach it.
        setattr(daemon, port, "[::ffff:127.0.0.1]:0")
        return daemon

    for settings in ("", TLS, ACCESS, MUTUAL + 'tls.client_certificates = "optional"'):
        daemon = beyond(settings)
        with pytest.raises(AssertionError, match="--insecure"), daemon:
            pass
        (home / "daemon.log").unlink()
    for settings in (TLS + ACCESS, MUTUAL, "insecure = true"):
        with beyond(settings) as daemon:
            assert ("unprotected" in daemon.log) == ("insecure" in settings)
