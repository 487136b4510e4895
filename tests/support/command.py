"""Runs the `ombud` command, as a user would or inside the test's process."""

import csv
import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from ombud.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def ombud(*args, expect=0):
    """The real entry point without the cost of a new interpreter."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") for _ in range(2))
    code = 0
    with (
        patch.object(sys, "argv", ["ombud", *map(str, args)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as exit_:
            code = exit_.code or 0
    out.seek(0)
    err.seek(0)
    return _checked(Result(code, out.read(), err.read()), expect)


def ombud_process(*args, expect=0, env=None, **options):
    """The command in a process of its own. `expect=None` takes any exit code."""
    done = subprocess.run(
        [sys.executable, "-m", "ombud", *map(str, args)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        timeout=600,
        check=False,
        **options,
    )
    return _checked(Result(done.returncode, done.stdout, done.stderr), expect)


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def _checked(result, expect):
    assert expect is None or result.code == expect, (
        f"exit {result.code}\n{result.out}\n{result.err}"
    )
    return result
