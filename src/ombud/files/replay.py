"""A labelled log of workers' answers."""

from collections.abc import Iterator
from typing import Final

from pydantic import ValidationError

from ombud.errors import InputError
from ombud.files.cells import as_text, whole_number
from ombud.files.columns import AUTOMATIC, DOMAIN, Column, Columns
from ombud.files.post_fields import Cells
from ombud.files.rows import RowError
from ombud.files.sources import Source
from ombud.files.table import open_table
from ombud.records import Label, Name, Record

_WANTED: Final = (
    Column("item", ("itemid", "task", "taskid"), required=True),
    Column("worker", ("workerid", "annotator", "annotatorid"), required=True),
    Column("label", ("answer",), required=True),
    Column("truth", ("gold", "groundtruth", "truelabel"), required=True),
    DOMAIN,
)


class ReplayRow(Record):
    """One worker's answer about one item, with the true answer."""

    item: Name
    worker: Name
    label: Name
    truth: Name
    domain: Label = ""


def read_replay(source: Source, columns: Columns = AUTOMATIC) -> Iterator[ReplayRow]:
    """Every row in order. A bad row raises InputError, since skipping it would skew the replay."""
    with open_table(source, _WANTED, columns) as table:
        names = [column.find(table) for column in _WANTED]
        for row in table.rows():
            cells: Cells = row.cells
            item, worker, label, truth, domain = (as_text(cells.get(at)).strip() for at in names)
            label, truth = whole_number(label), whole_number(truth)
            try:
                if row.problem:
                    raise RowError(row.problem)
                yield ReplayRow(item=item, worker=worker, label=label, truth=truth, domain=domain)
            except (RowError, ValidationError) as error:
                raise InputError(str(table.bad(row, error))) from None
