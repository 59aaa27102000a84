"""The `tollkeeper` connection type."""

from typing import Any

from tollkeeper import Tollkeeper

from airflow_tollkeeper._compat import AirflowNotFoundException, BaseHook

DEFAULT_CONN_ID = "tollkeeper_default"


class TollkeeperHook(BaseHook):
    """The host is a daemon, or several with commas; the password is the token; and the extra holds
    any keys of `[client]`. Without the default connection, the settings alone are used."""

    conn_name_attr = "tollkeeper_conn_id"
    default_conn_name = DEFAULT_CONN_ID
    conn_type = "tollkeeper"
    hook_name = "Tollkeeper"

    def __init__(self, tollkeeper_conn_id: str = DEFAULT_CONN_ID, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tollkeeper_conn_id = tollkeeper_conn_id

    def get_conn(self) -> Tollkeeper:
        try:
            connection = self.get_connection(self.tollkeeper_conn_id)
        except AirflowNotFoundException:
            if self.tollkeeper_conn_id != DEFAULT_CONN_ID:
                raise
            return Tollkeeper()
        settings = dict(connection.extra_dejson)
        if hosts := [host.strip() for host in (connection.host or "").split(",") if host.strip()]:
            settings["server"] = [_with_port(host, connection.port or 7433) for host in hosts]
        if connection.password:
            settings["token"] = connection.password
        return Tollkeeper(**settings)

    def test_connection(self) -> tuple[bool, str]:
        try:
            self.get_conn().signals.status("tollkeeper_connection_test")
        except Exception as error:
            return False, str(error)
        return True, "The daemon answered."

    @classmethod
    def get_ui_field_behaviour(cls) -> dict[str, Any]:
        return {
            "hidden_fields": ["login", "schema"],
            "relabeling": {"password": "Token"},
            "placeholders": {"port": "7433", "extra": '{"tls": true}'},
        }


def _with_port(host: str, port: int) -> str:
    if host.count(":") > 1 and not host.startswith("["):
        host = f"[{host}]"
    return host if ":" in host.rpartition("]")[2] else f"{host}:{port}"
