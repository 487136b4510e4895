"""Posts in, decisions out."""

from collections.abc import Iterator, Mapping
from typing import Any, Final

from ombud.files.cells import as_text
from ombud.files.columns import (
    AUTHOR,
    AUTOMATIC,
    CATEGORY,
    CREATED_AT,
    DOMAIN,
    ID,
    LABEL,
    REASON,
    RULE,
    TEXT,
    Columns,
    fold,
)
from ombud.files.post_fields import read_records
from ombud.files.rows import BadRow, Cells
from ombud.files.sources import Source
from ombud.files.table import open_table
from ombud.records import Case, Decision

DECISION_COLUMNS: Final = (
    "id",
    "text",
    "action",
    "rule",
    "reason",
    "precedents",
    "score",
    "confidence",
    "worker",
    "verdict",
    "risk",
    "status",
)
# Workers may read metadata, so nothing that gives the answer away goes there.
_ANSWERS: Final = frozenset((*DECISION_COLUMNS[2:], "coarse", "answer", "proposed", "truth")).union(
    *(column.spellings for column in (LABEL, CATEGORY, RULE, REASON))
)


def read_posts(source: Source, columns: Columns = AUTOMATIC) -> Iterator[Case | BadRow]:
    """Every row in order. A problem with the whole file raises InputError before the first."""
    wanted = (TEXT.named(columns.text), ID, AUTHOR, CREATED_AT, DOMAIN)
    hidden = _ANSWERS | {fold(columns.label)} if columns.label else _ANSWERS
    with open_table(source, wanted, columns) as table:
        domain_at = DOMAIN.find(table)

        def case(fields: dict[str, Any], cells: Cells) -> Case:
            if domain_at:
                fields["domain"] = as_text(cells.get(domain_at)).strip()
            return Case(**fields)

        yield from read_records(table, columns, case, used=[domain_at], hidden=hidden)


def decision_row(decision: Decision) -> dict[str, object]:
    """A decision under DECISION_COLUMNS."""
    case, proposal = decision.case, decision.proposal
    return {
        "id": case.id,
        "text": case.text,
        "action": proposal.action,
        "rule": proposal.rule,
        "reason": decision.reason,
        "precedents": list(proposal.precedents),
        "score": proposal.score,
        "confidence": proposal.confidence,
        "worker": proposal.worker,
        "verdict": decision.verdict,
        "risk": decision.risk,
        "status": decision.status,
    }


def without_answers(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Metadata less whatever would tell a moderator the answer."""
    return {key: value for key, value in metadata.items() if fold(str(key)) not in _ANSWERS}
