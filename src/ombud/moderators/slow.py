"""What moderators that decide one case at a time have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from ombud.errors import WorkerUnavailableError
from ombud.llm.batches import work_through
from ombud.llm.client import ChatClient, ChatError
from ombud.records import Brief, Proposal


def propose_each(
    decide: Callable[[Brief], Proposal], briefs: Sequence[Brief], threads: int
) -> list[Proposal]:
    """One proposal a brief. If the worker gives out, the error carries what was finished."""
    finished: dict[int, Proposal] = {}
    try:
        work_through(decide, briefs, threads, finished)
    except WorkerUnavailableError as error:
        error.finished = finished.copy()
        raise
    return [finished[position] for position in range(len(briefs))]


class ChatModerator(ABC):
    """A moderator that asks a model about each case, many cases at once."""

    def __init__(self, name: str, version: str, client: ChatClient) -> None:
        self.name = name
        self.version = version
        self.client = client
        self.batch_size = 2 * client.endpoint.concurrency

    def propose(self, briefs: Sequence[Brief]) -> list[Proposal]:
        return propose_each(self._decide_or_hold, briefs, self.client.endpoint.concurrency)

    def _decide_or_hold(self, brief: Brief) -> Proposal:
        try:
            with self.client.meter.case():
                return self._decide(brief)
        except ChatError as error:
            return Proposal(cause=str(error), failed=error.passing)

    @abstractmethod
    def _decide(self, brief: Brief) -> Proposal:
        """Raises `ChatError` when the model gives no usable answer."""
