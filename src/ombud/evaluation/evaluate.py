"""Scoring moderators on labelled posts, with given precedents or by cross-validation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ombud.errors import InputError
from ombud.evaluation.labelled import Labelled, case_of
from ombud.evaluation.metrics import Bootstrap
from ombud.evaluation.results import Evaluation
from ombud.evaluation.scoring import Scored
from ombud.evaluation.suspects import find_suspects
from ombud.evaluation.trial import (
    UNANSWERED_AUDITS,
    Examiner,
    Progress,
    RememberingEncoder,
    Trial,
    decide,
    on_probation,
)
from ombud.moderators.local import LocalModel
from ombud.moderators.local.moderator import MIN_PRECEDENTS_TO_REMOVE
from ombud.oversight.ledger import Ledger
from ombud.policy import Policy
from ombud.precedents.copies import folds as fold_texts
from ombud.precedents.copies import similar_groups
from ombud.precedents.encoder import load_encoder
from ombud.precedents.index import PrecedentIndex
from ombud.records import ALLOW, Decision, Precedent
from ombud.workflows.workspace import Setup


class Evaluated(NamedTuple):
    evaluation: Evaluation
    decisions: dict[str, list[Decision]]
    """By moderator, in the order of the posts."""


def evaluate(
    labelled: Labelled,
    precedents: Sequence[Precedent] | None,
    setup: Setup,
    policy: Policy,
    *,
    folds: int,
    together: bool,
    seed: int,
    progress: Progress,
) -> Evaluated:
    """Each moderator decides every post alone, or with `together` all work as one bench."""
    posts = labelled.posts
    groups = similar_groups([post.text for post in posts])
    if precedents is None:
        folds = min(folds, len(np.unique(groups)))
        if folds < 2:
            raise InputError(
                f"{labelled.source} has too few different posts to cross-validate. Add more, or"
                " name past decisions with --precedents."
            )
    encoder = load_encoder(setup.encoder, setup.profile) if setup.bench.searches else None
    index = PrecedentIndex(
        posts if precedents is None else precedents,
        encoder and RememberingEncoder(encoder),
        on_progress=partial(progress, "Reading the precedents"),
    )
    run = _Run(posts, together, seed, progress)
    local = None
    if precedents is None:
        for known, rows in _split(index, folds, seed):
            run.add(Trial(setup, policy, known), rows)
    else:
        trial = Trial(setup, policy, index)
        run.add(trial, range(len(posts)))
        local = trial.local
    decisions = {name: [own[r] for r in range(len(posts))] for name, own in run.decided.items()}
    bootstrap = Bootstrap(groups, seed)
    scored = [Scored(name, posts, own, bootstrap) for name, own in decisions.items()]
    cards = tuple(each.scorecard(labelled.slices) for each in scored)
    notes = [*_about_posts(labelled, None if precedents is None else index), *run.notes(setup)]
    notes += [
        f"{card.moderator} let more errors through than the budget allows, by more than chance."
        for card in cards
        if card.figures.let_through and card.figures.let_through.low > setup.budget.share
    ]
    evaluation = Evaluation(
        source=labelled.source,
        posts=len(posts),
        broken=sum(post.action != ALLOW for post in posts),
        precedents=None if precedents is None else len(index),
        folds=folds if precedents is None else None,
        policy_version=policy.version,
        budget=setup.budget,
        notes=tuple(notes),
        moderators=cards,
        comparisons=tuple(each.against(scored[0]) for each in scored[1:]),
        suspects=find_suspects(
            index, policy, local.model if local else LocalModel.fit(index, policy)
        ),
    )
    return Evaluated(evaluation, decisions)


def _split(
    index: PrecedentIndex, count: int, seed: int
) -> Iterator[tuple[PrecedentIndex, list[int]]]:
    """For each fold, the precedents outside it and the rows in it."""
    folds = fold_texts([post.text for post in index], count, seed)
    # Such a file is often sorted by label, which no stream of posts is.
    order = np.random.default_rng(seed).permutation(len(index))
    for fold in np.unique(folds):
        outside = (index[row] for row in (folds != fold).nonzero()[0])
        yield index.updated(outside), order[folds[order] == fold].tolist()


class _Run:
    """Each contender keeps one ledger through the folds, as it would through refits."""

    def __init__(
        self, posts: Sequence[Precedent], together: bool, seed: int, progress: Progress
    ) -> None:
        self._posts, self._together, self._seed, self._progress = posts, together, seed, progress
        self._ledgers: defaultdict[str, Ledger] = defaultdict(Ledger)
        self._examiner = Examiner()
        self._on_probation: set[str] = set()
        self._few_precedents = False
        self.decided: defaultdict[str, dict[int, Decision]] = defaultdict(dict)

    def add(self, trial: Trial, rows: Sequence[int]) -> None:
        cases = [case_of(self._posts[row]) for row in rows]
        benches = [trial.moderators] if self._together else [[each] for each in trial.moderators]
        self._few_precedents |= len(trial.index) < MIN_PRECEDENTS_TO_REMOVE
        for bench in benches:
            name = " + ".join(moderator.name for moderator in bench)
            ledger, decided = self._ledgers[name], self.decided[name]
            self._progress(name, len(decided), len(self._posts))
            for moderator in bench:
                self._examiner.examine(trial, moderator, ledger, first=moderator is bench[0])
                if on_probation(moderator, ledger):
                    self._on_probation.add(moderator.name)
            engines = [trial.engine(bench, self._seed)] * len(cases)
            for row, decision in zip(rows, decide(cases, engines, ledger), strict=True):
                decided[row] = decision
                self._progress(name, len(decided), len(self._posts))

    def notes(self, setup: Setup) -> Iterator[str]:
        for name in sorted(self._on_probation):
            yield (
                f"{name} failed an entrance exam on the precedents, or had too few to sit one. Its"
                " proposals were held while it was on probation."
            )
        if self._few_precedents and setup.bench.has_local:
            yield (
                f"With under {MIN_PRECEDENTS_TO_REMOVE} precedents to learn from, the local"
                " moderator enforces no removal."
            )
        for name, decided in self.decided.items():
            if silent := [each for each in decided.values() if each.action is None]:
                yield (
                    f"{name} gave no answer to {len(silent):,} of the posts, and those count as"
                    f" wrong and held. The first cause: {silent[0].explanation}"
                )
        if setup.budget.guarantee:
            yield UNANSWERED_AUDITS


def _about_posts(labelled: Labelled, precedents: PrecedentIndex | None) -> Iterator[str]:
    posts = labelled.posts
    if labelled.skipped:
        yield f"{labelled.skipped:,} of the file's rows could not be read, and are in no figure."
    if len({post.action == ALLOW for post in posts}) == 1:
        yield "The labels are all on one side, so there is no AUROC."
    if precedents and (seen := sum(map(bool, precedents.near_copies(p.text for p in posts)))):
        yield (
            f"{seen:,} of the {len(posts):,} posts have a near-copy among the precedents, and so"
            " are easier than new posts. Without --precedents, near-copies are kept apart from"
            " what a moderator learns from."
        )
