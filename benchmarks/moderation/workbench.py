"""The sets, the starter weights, the peer and the real command, for every section."""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PEER = "alt-profanity-check==1.9.1"

Row = dict[str, Any]


class Target(NamedTuple):
    title: str
    value: float
    limit: float
    spec: str = "{:.3f}"
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self.value <= self.limit if self.at_most else self.value >= self.limit

    def row(self) -> list[str]:
        limit = self.spec.format(self.limit) + (" or less" if self.at_most else "")
        return [self.title, self.spec.format(self.value), limit, "yes" if self.met else "NO"]


class Ran(NamedTuple):
    output: str
    wall: float
    cpu: float


class Workbench:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        found = {path.parent.name: path.parent for path in options.folder.glob("**/test.csv")}
        if not found:
            sys.exit(f"{options.folder} holds no NAME/test.csv.")
        if unknown := set(options.sets or ()) - set(found):
            sys.exit(f"{options.folder} has no set named {', '.join(sorted(unknown))}.")
        self.sets: dict[str, Path] = {name: found[name] for name in options.sets or sorted(found)}
        logs = options.streams.glob("*/stream.csv") if options.streams else ()
        self.streams: dict[str, Path] = {path.parent.name: path.parent for path in sorted(logs)}
        if options.streams and not self.streams:
            sys.exit(f"{options.streams} holds no NAME/stream.csv.")
        self._all_sets = found
        self.base_set = options.base_set if options.base_set in found else min(found)
        self.base_precedents: Path = found[self.base_set] / "precedents.csv"
        self._scratch = tempfile.TemporaryDirectory()
        self.scratch = Path(self._scratch.name)
        self._decided: dict[tuple[str, str], list[Row]] = {}
        options.work.mkdir(parents=True, exist_ok=True)
        for name in ("OMBUD_ENCODER", "OMBUD_STARTER"):
            os.environ.pop(name, None)
        os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", PIP_DISABLE_PIP_VERSION_CHECK="1")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def starter(self, name: str) -> Path:
        """Starter weights that were trained without this set."""
        path: Path = (self.options.starters or self.scratch) / f"{name}.npz"
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            script = ROOT / "scripts" / "train_starter.py"
            run(sys.executable, script, self.options.folder, "--without", name, "--out", path)
        return path.resolve()

    def overlapping(self, stream: str) -> str | None:
        """The set that shares posts with a stream, which starter weights must not have seen."""
        texts = {row["text"] for row in read(self.streams[stream] / "stream.csv")}
        shared = {
            name: len(texts & {row["text"] for row in read(folder / "precedents.csv")})
            for name, folder in self._all_sets.items()
        }
        most = max(shared, key=shared.__getitem__)
        return most if shared[most] > len(texts) / 100 else None

    def moderate(
        self,
        posts: Path,
        precedents: Path,
        profile: str,
        without: str | None,
        ending: str = "csv",
        encoder: str | None = None,
    ) -> tuple[list[Row], Ran]:
        """`ombud moderate` with a fresh database. With `without=None`, the shipped starter."""
        env = {"OMBUD_STARTER": str(self.starter(without))} if without else {}
        env |= {"OMBUD_ENCODER": encoder} if encoder else {}
        with tempfile.TemporaryDirectory(dir=self.options.work) as folder:
            out, db = Path(folder, f"out.{ending}"), Path(folder, "ombud.db")
            flags = ("--precedents", precedents, "--profile", profile, "--out", out, "--db", db)
            ran = run(sys.executable, "-m", "ombud", "moderate", posts, *flags, env=env)
            return read(out), ran

    def decided(self, name: str, profile: str) -> list[Row]:
        """A set's test posts, decided from all its precedents."""
        if (name, profile) not in self._decided:
            files = (self.sets[name] / "test.csv", self.sets[name] / "precedents.csv")
            self._decided[name, profile] = self.moderate(*files, profile, name)[0]
        return self._decided[name, profile]

    def probe(self, python: str | Path, job: str, texts: Sequence[str], *more: Path) -> Any:
        """Run one of the jobs of probes.py in a process of its own."""
        path = self.scratch / "texts.json"
        path.write_text(json.dumps(texts))
        return json.loads(run(python, HERE / "probes.py", job, path, *more).output)

    @cached_property
    def peer(self) -> Path:
        """The peer's interpreter. It pins scikit-learn, so it has an environment of its own."""
        folder: Path = self.options.work / PEER.replace("==", "-")
        python, ready = folder / "bin" / "python", folder / "installed"
        if not ready.exists():
            run(sys.executable, "-m", "venv", "--clear", folder)
            run(python, "-m", "pip", "install", "--quiet", PEER)
            ready.touch()
        return python


def run(*command: object, env: dict[str, str] | None = None) -> Ran:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | (env or {}))
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Ran(done.stdout, wall, cpu)


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix == ".jsonl":
            return [json.loads(line) for line in file if line.strip()]
        return list(csv.DictReader(file))


def write(path: Path, rows: Sequence[Row]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    return path


def table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (headers, ["---"] * len(headers), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
