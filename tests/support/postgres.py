"""A PostgreSQL server of a test's own, for tests that stop it."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.needs import skip_or_fail


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port = probe.getsockname()[1]
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        self._run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync")

    def start(self):
        options = f"-p {self._port} -k {self._folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", "-w", "-l", "log", "-o", options, "start")

    def crash(self, check=True):
        self._run("pg_ctl", "-m", "immediate", "stop", check=check)

    def _run(self, program, *args, check=True):
        command = [self._programs / program, "-D", "data", *args]
        subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, check=check)


@contextmanager
def own_postgres():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        skip_or_fail("PostgreSQL's programs are not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found[0]).parent, folder)
        server.start()
        try:
            yield server
        finally:
            server.crash(check=False)
