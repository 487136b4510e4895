"""One database, with an engine that is kept up to date with its policy and precedents."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from ombud.engine import Engine, utc_now
from ombud.errors import InputError
from ombud.moderators.protocol import Moderator
from ombud.oversight.budget import Budget
from ombud.policy import Policy
from ombud.precedents.encoder import Encoder, load_encoder
from ombud.precedents.index import PrecedentIndex
from ombud.reputation.evidence import Exam
from ombud.store import ledger, precedents, state
from ombud.store.database import Database
from ombud.workflows.bench import Bench

if TYPE_CHECKING:
    from ombud.moderators.local import LocalModel

_log = logging.getLogger("ombud")

Speed = Literal["accurate", "fast"]


@dataclass(frozen=True)
class Setup:
    """How cases are to be decided."""

    policy: Policy | None = None
    """None means the policy that the database last used, or else the default."""
    bench: Bench = field(default_factory=Bench)
    budget: Budget = field(default_factory=Budget)
    profile: Speed = "accurate"
    encoder: str | None = None
    ask_all: bool = False
    confirm_appeals: bool = True

    def __post_init__(self) -> None:
        if self.profile not in get_args(Speed):
            raise InputError(f"The profile is 'accurate' or 'fast', not '{self.profile}'.")

    def engine(
        self,
        policy: Policy,
        index: PrecedentIndex,
        moderators: Sequence[Moderator],
        *,
        clock: Callable[[], datetime] = utc_now,
        random: Random | None = None,
    ) -> Engine:
        return Engine(
            policy,
            index,
            moderators,
            self.budget,
            adviser=self.bench.adviser(policy),
            ask_all=self.ask_all,
            confirm_appeals=self.confirm_appeals,
            clock=clock,
            random=random,
        )


class Fitted(NamedTuple):
    model: "LocalModel"
    moderator: Moderator
    exam: Exam


def fit_local(index: PrecedentIndex, policy: Policy) -> Fitted:
    """The local moderator, fitted afresh, with the exam that it sat on the way."""
    from ombud.moderators.local import LocalModel, LocalModerator

    model = LocalModel.fit(index, policy)
    moderator = LocalModerator(model, index, policy)
    exam = Exam(
        worker=moderator.name,
        version=moderator.version,
        answers=model.exam,
        calibrated=model.calibrated,
    )
    return Fitted(model, moderator, exam)


class Workspace:
    """Safe to share between threads."""

    def __init__(
        self,
        database: str | Path,
        setup: Setup | None = None,
        *,
        warn: Callable[[str], None] = _log.warning,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        self.setup = setup or Setup()
        self.database = Database(database)
        self.warn = warn
        self.now = clock
        self.refreshes_itself = True
        """Turned off by a service that calls `refresh` in the background and must not wait."""
        self.on_encoding: Callable[[int, int], None] | None = None
        """Told how many of how many precedents have been encoded."""
        self._reading, self._refitting = threading.Lock(), threading.Lock()
        self._indexes: dict[bool, tuple[int, PrecedentIndex]] = {}
        self._engine: Engine | None = None

    @cached_property
    def policy(self) -> Policy:
        with self.database.read() as connection:
            return self.setup.policy or state.policy(connection) or Policy.load()

    @cached_property
    def encoder(self) -> Encoder | None:
        return load_encoder(self.setup.encoder, self.setup.profile)

    def precedents(self, by_meaning: bool = True) -> PrecedentIndex:
        """The precedents as they are now. Without `by_meaning`, no encoder is loaded."""
        with self._reading:
            seen, index = self._indexes.get(by_meaning, (None, None))
            with self.database.read() as connection:
                revision = precedents.revision(connection)
                if index is not None and seen == revision:
                    return index
                active = precedents.active(connection)
            if index is None:
                encoder = self.encoder if by_meaning else None
                vectors = precedents.StoredVectors(self.database)
                index = PrecedentIndex(active, encoder, vectors, self.on_encoding)
            else:
                index = index.updated(active)
            self._indexes[by_meaning] = (revision, index)
            return index

    def engine(self) -> Engine:
        if self._engine is None or self.refreshes_itself:
            return self.refresh()
        return self._engine

    def refresh(self) -> Engine:
        """Catch up with the precedents, refitting the local moderator if that is due."""
        setup = self.setup
        with self._refitting:
            index = self.precedents(setup.bench.searches)
            if self._engine is None or self._engine.precedents is not index:
                moderators = setup.bench.moderators(self.policy, index, lambda: self._local(index))
                self._engine = setup.engine(self.policy, index, moderators, clock=self.now)
            return self._engine

    def close(self) -> None:
        self.database.close()

    def _local(self, index: PrecedentIndex) -> Moderator:
        from ombud.moderators.local import LocalModel, LocalModerator

        encoder = index.encoder.name if index.encoder else "none"
        with self.database.read() as connection:
            data = precedents.model(connection, encoder)
        stored = LocalModel.from_bytes(data) if data else None
        if stored and (model := stored.caught_up(index, self.policy)):
            return LocalModerator(model, index, self.policy)
        model, moderator, exam = fit_local(index, self.policy)
        with self.database.write() as connection, ledger.opened(connection, self.now()) as book:
            precedents.save_model(connection, encoder, model.to_bytes())
            book.examine(exam)
        return moderator
