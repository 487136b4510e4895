"""What became of earlier copies of a post. Copies are one piece of evidence."""

from dataclasses import dataclass, field

OFTEN = 10
"""A post that has been sent this often is audited, if no copy of it has been before a person."""


@dataclass(slots=True)
class Sent:
    """The copies of one wording."""

    count: int = 0
    first_cases: dict[tuple[str | None, str], int | None] = field(default_factory=dict)
    """For each action and verdict that a copy got, the number of the first such case."""
    streams: set[str] = field(default_factory=set)
    """The streams whose rate has counted it."""
    reviewed: bool = False


class Copies:
    """By wording. The store fills in those that a batch has."""

    def __init__(self) -> None:
        self.sent: dict[int, Sent] = {}

    def first_in(self, stream: str, wording: int | None) -> bool:
        """True once for each stream and wording."""
        if wording is None:
            return True
        streams = self.of(wording).streams
        is_first = stream not in streams
        streams.add(stream)
        return is_first

    def repeats(
        self, wording: int | None, case: int | None, action: str | None, verdict: str
    ) -> bool:
        """Whether another case with this wording has been decided this way."""
        earlier = self.sent[wording].first_cases if wording in self.sent else {}
        return (action, verdict) in earlier and (case is None or earlier[action, verdict] != case)

    def note(
        self,
        wording: int,
        case: int | None,
        action: str | None,
        verdict: str,
        reviewed: bool,
        count: int = 1,
    ) -> None:
        sent = self.of(wording)
        sent.count += count
        sent.reviewed |= reviewed
        sent.first_cases.setdefault((action, verdict), case)

    def of(self, wording: int) -> Sent:
        sent = self.sent.get(wording)
        if sent is None:
            sent = self.sent[wording] = Sent()
        return sent
