"""A PostgreSQL server for the tests: the one that TIELINE_TEST_POSTGRES names, or a scratch one."""

import glob
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.support import needs
from tests.support.waiting import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    """A server of our own, on loopback, that a test may stop and start."""

    def __init__(self, *options):
        self.bin = Path(needs.program("initdb", *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True))).parent
        self.folder = Path(tempfile.mkdtemp(prefix="tieline-pg-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self.options = " ".join([f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1", *options])
        self.url = f"postgresql://tieline@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "-U", "tieline", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")

    def _run(self, program, *arguments, check=True):
        command = [self.bin / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, env={}, check=check, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", self.options, "start")

    def stop(self, mode="fast", check=True):
        self._run("pg_ctl", "-w", "-m", mode, "stop", check=check)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop("immediate", check=False)
        shutil.rmtree(self.folder)


@contextmanager
def server():
    if url := os.environ.get("TIELINE_TEST_POSTGRES"):
        yield url
    else:
        with Cluster("-c fsync=off -c max_connections=200") as cluster:
            yield cluster.url


@contextmanager
def database(server_url, template="template0", options=""):
    """The URL of a new database, which is dropped afterwards."""
    name = f"tieline_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} {options}")
    try:
        yield f"{server_url.rpartition('/')[0]}/{name}"
    finally:
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def pgbouncer(database_url):
    """The URL of a pooler in transaction mode, with three connections to this database."""
    program, target, port = needs.program("pgbouncer", "/usr/sbin"), urlsplit(database_url), free_port()
    user = "nobody" if os.geteuid() == 0 else None
    password = f"password={target.password}" if target.password else ""
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "pool.ini").write_text(
            f"[databases]\n* = host={target.hostname} port={target.port or 5432} user={target.username} {password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        process = subprocess.Popen([program, "-q", "pool.ini"], cwd=folder, user=user, env={})
        try:
            until(lambda: _accepts(port))
            yield f"postgresql://{target.username}@127.0.0.1:{port}{target.path}"
        finally:
            process.kill()
            process.wait()
