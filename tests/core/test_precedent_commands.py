import pytest

from ombud import InputError, Ombud, Precedent
from tests.support.command import ombud, read_csv, write_csv

ROWS = [
    {
        "id": "1",
        "text": "Cheap watches at my shop, click now",
        "label": "removed",
        "category": "spam",
    },
    {"id": "2", "text": "My tomatoes finally ripened", "label": "allowed", "category": ""},
    {"id": "3", "text": "=SUM(A1) is how I add up seed costs", "label": "0", "category": ""},
]


def exported(db, tmp_path):
    ombud("precedents", "export", tmp_path / "out.csv", "--db", db)
    return read_csv(tmp_path / "out.csv")


def test_importing_a_file_or_an_export_again_adds_nothing(db, tmp_path):
    path = write_csv(tmp_path / "p.csv", ROWS)
    assert "3 added" in ombud("precedents", "add", path, "--db", db).err
    assert "0 added, 3 known" in ombud("precedents", "add", path, "--db", db).err
    assert not any(row["text"].startswith("=") for row in exported(db, tmp_path))
    assert "0 added" in ombud("precedents", "add", tmp_path / "out.csv", "--db", db).err


def test_a_retired_precedent_is_not_found_and_does_not_come_back(db, tmp_path):
    path = write_csv(tmp_path / "p.csv", ROWS)
    search = ("precedents", "search", "watches", "--by", "keyword", "--json", "--db", db)
    ombud("precedents", "add", path, "--db", db)
    assert [match["id"] for match in ombud(*search).json()] == ["1"]
    ombud("precedents", "retire", "1", "--db", db)
    ombud("precedents", "add", path, "--db", db)
    assert ombud(*search).json() == []
    assert "no precedent '9'" in ombud("precedents", "retire", "9", "--db", db, expect=2).err


def test_two_files_that_number_their_rows_alike_both_count(db, tmp_path):
    other = [{**ROWS[0], "text": "Something wholly different"}]
    for name, rows in (("a.csv", ROWS), ("b.csv", other), ("b.csv", other)):
        ombud("precedents", "add", write_csv(tmp_path / name, rows), "--db", db)
    assert len({row["id"] for row in exported(db, tmp_path)}) == 4
    assert "0 added" in ombud("precedents", "add", tmp_path / "out.csv", "--db", db).err


def test_a_mended_label_replaces_the_old_one(db, tmp_path):
    ombud("precedents", "add", write_csv(tmp_path / "p.csv", ROWS), "--db", db)
    mended = [{**ROWS[0], "label": "warn"}, *ROWS[1:]]
    ombud("precedents", "add", write_csv(tmp_path / "p.csv", mended), "--db", db)
    labels = [row["label"] for row in exported(db, tmp_path) if "watches" in row["text"]]
    assert labels == ["add_warning_label"]


def test_opposite_decisions_of_one_text_are_reported(db, tmp_path):
    rows = [
        *ROWS,
        {**ROWS[1], "id": "4", "text": "my tomatoes finally ripened!", "label": "removed"},
    ]
    said = ombud("precedents", "add", write_csv(tmp_path / "p.csv", rows), "--db", db).err
    assert "2 (allow_content)" in said
    assert "4 (remove_content)" in said
    assert len(ombud("precedents", "conflicts", "--json", "--db", db).json()) == 1


def test_a_bad_row_is_named_and_the_rest_are_kept(db, tmp_path):
    path = write_csv(tmp_path / "p.csv", [*ROWS, {**ROWS[0], "id": "4", "text": ""}])
    assert "row 5" in ombud("precedents", "add", path, "--db", db, expect=2).err
    assert len(exported(db, tmp_path)) == 3


@pytest.mark.parametrize("text", ["", " \n"])
def test_a_blank_precedent_is_refused_with_all_that_came_with_it(tmp_path, text):
    given = [Precedent(id=str(n), text=t, action="escalate") for n, t in enumerate(["hi", text])]
    with Ombud(tmp_path / "o.db", encoder="none") as api:
        with pytest.raises(InputError, match="Precedent 1: its text is empty"):
            api.add_precedents(given)
        assert api.precedents() == []
