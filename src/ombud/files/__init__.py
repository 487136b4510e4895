"""Reading and writing users' files."""

from ombud.files.answers import AnswerRow, read_answers
from ombud.files.atomic import atomic_write
from ombud.files.columns import Columns
from ombud.files.labels import parse_label_map
from ombud.files.posts import DECISION_COLUMNS, decision_row, read_posts
from ombud.files.precedents import PRECEDENT_COLUMNS, precedent_row, read_precedents
from ombud.files.replay import ReplayRow, read_replay
from ombud.files.rows import BadRow
from ombud.files.writing import write_table

__all__ = [
    "DECISION_COLUMNS",
    "PRECEDENT_COLUMNS",
    "AnswerRow",
    "BadRow",
    "Columns",
    "ReplayRow",
    "atomic_write",
    "decision_row",
    "parse_label_map",
    "precedent_row",
    "read_answers",
    "read_posts",
    "read_precedents",
    "read_replay",
    "write_table",
]
