"""How a browser reaches a port on the machine of a Jupyter kernel."""

import os
from importlib import import_module
from importlib.util import find_spec


def proxy_path() -> str:
    """The path of jupyter-server-proxy, with `{port}` to fill in. Empty where there is no sign of it."""
    if prefix := os.environ.get("JUPYTERHUB_SERVICE_PREFIX"):
        return f"{prefix.rstrip('/')}/proxy/{{port}}"
    if find_spec("jupyter_server_proxy"):
        # Only a kernel that a Jupyter server started is shown under that server's address.
        for server in import_module("jupyter_server.serverapp").list_running_servers():
            if str(server.get("pid")) == os.environ.get("JPY_PARENT_PID"):
                return f"{server['base_url'].rstrip('/')}/proxy/{{port}}"
    return ""
