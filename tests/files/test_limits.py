"""Input past a limit is refused by a process that has 2 GB of memory and 20 CPU-seconds."""

import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from ombud.files import BadRow, read_posts
from ombud.files.rows import MAX_COLUMNS, MAX_ROW_CHARS
from ombud.files.workbook_reading import MAX_STRING_TAGS, MAX_TAGS_AT_ONCE, MAX_UNPACKED_BYTES
from ombud.records import MAX_NESTING, MAX_TEXT_CHARS

READ = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from ombud.errors import InputError
from ombud.files import read_posts
for path in sys.argv[1:]:
    try:
        print(next(read_posts(path)))
    except InputError as error:
        print(error)
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")


def assert_refused(limits):
    command = [sys.executable, "-c", READ, *limits]
    messages = subprocess.check_output(command, text=True, env={"OPENBLAS_NUM_THREADS": "1"})
    for (path, limit), message in zip(limits.items(), messages.splitlines(), strict=True):
        assert message.startswith(str(path))
        assert f"{limit:,}" in message


@linux
def test_text_files(save):
    long = "x" * (MAX_ROW_CHARS + 1)
    endless = save("text\n", "endless.csv")
    with endless.open("ab") as file:
        file.truncate(300_000_000)
    keys = ",".join(f'"{n}":1' for n in range(MAX_COLUMNS))
    assert_refused(
        {
            endless: MAX_ROW_CHARS,
            save("text\nok\n" + '"' + f"{'x' * 999}\n" * 6000, "open.csv"): MAX_ROW_CHARS,
            save("text\n" + '"o\nk"\n' * 9000 + long, "late.csv"): MAX_ROW_CHARS,
            save(f'["ok", "{long}"]', "long.json"): MAX_ROW_CHARS,
            save(f'"ok"\n"{long}"', "long.jsonl"): MAX_ROW_CHARS,
            save(f"text\n{long[: MAX_TEXT_CHARS + 1]}", "post.csv"): MAX_TEXT_CHARS,
            save("text" + ",a" * 1_000_000, "wide.csv"): MAX_COLUMNS,
            save(f'{{"text":"a",{keys}}}', "wide.jsonl"): MAX_COLUMNS,
            save("[" * 1_000_000, "deep.json"): MAX_NESTING,
            save('{"a":' * 500_000, "deep.jsonl"): MAX_NESTING,
        }
    )


@linux
def test_workbooks(workbook, tmp_path):
    def with_rows(name, pieces):
        with (
            zipfile.ZipFile(workbook(Posts=[["text"]])) as plain,
            zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out,
        ):
            for part in plain.namelist():
                before, end, after = plain.read(part).partition(b"</sheetData>")
                with out.open(part, "w") as file:
                    file.writelines([before, *(pieces if end else []), end, after])
        return tmp_path / name

    with zipfile.ZipFile(with_rows("strings.xlsx", []), "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b"<si></si>" * 5_000_001)
    assert_refused(
        {
            tmp_path / "strings.xlsx": MAX_STRING_TAGS,
            with_rows("bomb.xlsx", [b" " * 1_000_000] * 251): MAX_UNPACKED_BYTES,
            with_rows("tags.xlsx", [b"<row>", b"<c/>" * 5_000_000, b"</row>"]): MAX_TAGS_AT_ONCE,
            with_rows("wide.xlsx", [b"<row>", b"<c><v>1</v></c>" * 3000, b"</row>"]): MAX_COLUMNS,
        }
    )


@pytest.mark.parametrize("depth", [MAX_NESTING, MAX_NESTING + 1])
def test_nesting_is_allowed_up_to_the_limit(depth, save):
    inner = "[" * (depth - 1) + "1" + "]" * (depth - 1)
    (row,) = read_posts(save(f'[{{"text": "a", "b": {inner}}}]', "in.json"))
    assert isinstance(row, BadRow) == (depth > MAX_NESTING)


@pytest.mark.parametrize(
    ("name", "start", "row", "end"),
    [
        ("in.csv", "text\n", "{}\n", ""),
        ("in.jsonl", "", '{{"text": "{}"}}\n', ""),
        ("in.json", '{"posts": [', '{{"text": "{}"}},', '"last"]}'),
    ],
)
def test_a_file_is_never_held_whole(name, start, row, end, save):
    path = save(start + row.format("x" * 10_000) * 2000 + end, name)
    tracemalloc.start()
    try:
        assert sum(not isinstance(post, BadRow) for post in read_posts(path)) >= 2000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2
