"""Real nginx and PgBouncer on free loopback ports, and a certificate for TLS."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support import needs
from tests.support.commands import eventually
from tests.support.servers import free_port, unprivileged

_NGINX = """
daemon off;
master_process off;
pid {folder}/pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/body;
    proxy_temp_path {folder}/proxy;
    fastcgi_temp_path {folder}/fastcgi;
    uwsgi_temp_path {folder}/uwsgi;
    scgi_temp_path {folder}/scgi;
    {server}
}}
"""
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={postgres_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = {mode}
default_pool_size = {size}
"""


def certificate(folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    files = folder / "tls.crt", folder / "tls.key"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    command = [needs.program("openssl"), *words.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True
    )
    return files


@contextlib.contextmanager
def nginx(server_block, port):
    """Runs one `server { ... }` block, which listens on `port`."""
    with tempfile.TemporaryDirectory(prefix="casemill-nginx-") as folder:
        settings = Path(folder, "nginx.conf")
        settings.write_text(_NGINX.format(folder=folder, server=server_block))
        with _listening([_program("nginx"), "-e", "stderr", "-c", settings], port):
            yield


@contextlib.contextmanager
def pgbouncer(url, postgres_port, mode="transaction", size=2):
    """Gives the URL of the same database through a pool of `size` server connections."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="casemill-pgbouncer-") as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text('"casemill" ""\n')
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(
            _PGBOUNCER.format(
                folder=folder, port=port, postgres_port=postgres_port, mode=mode, size=size
            )
        )
        with _listening([_program("pgbouncer"), settings], port, **unprivileged()):
            yield url.replace(f":{postgres_port}/", f":{port}/")


def _program(name):
    # Debian keeps these off an ordinary user's PATH.
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or needs.program(name)


@contextlib.contextmanager
def _listening(command, port, **how):
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stderr=log, **how) as process:

        def answers():
            assert process.poll() is None, os.pread(log.fileno(), 10_000, 0)
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(answers, f"{command[0]} to start")
            yield
        finally:
            process.kill()
