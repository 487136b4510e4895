import zipfile

import pytest
from openpyxl import Workbook
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS


@pytest.fixture
def save(tmp_path):
    def save(content, name="in.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "in.xlsx")
        return tmp_path / "in.xlsx"

    return workbook


@pytest.fixture
def raw_workbook(workbook, tmp_path):
    """The header `text`, then rows and shared texts as pieces of XML, the way Excel saves them."""

    def raw_workbook(name, rows, texts=()):
        listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/>'
        with zipfile.ZipFile(workbook(Posts=[["text"]])) as plain:
            parts = {part: [plain.read(part)] for part in plain.namelist()}
        for part, end, pieces in (
            ("xl/worksheets/sheet1.xml", b"</sheetData>", rows),
            ("[Content_Types].xml", b"</Types>", [listed.encode()]),
        ):
            before, _, after = parts[part][0].partition(end)
            parts[part] = [before, *pieces, end, after]
        parts["xl/sharedStrings.xml"] = [
            f'<sst xmlns="{SHEET_MAIN_NS}">'.encode(),
            *texts,
            b"</sst>",
        ]
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
            for part, pieces in parts.items():
                with out.open(part, "w") as file:
                    file.writelines(pieces)
        return tmp_path / name

    return raw_workbook
