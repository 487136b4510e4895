"""The nouns, as typed and immutable records."""

import hashlib
import math
from datetime import datetime
from typing import Annotated, Any, Final, Literal, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from ombud.errors import InputError

ALLOW: Final = "allow_content"
WARN: Final = "add_warning_label"
REMOVE: Final = "remove_content"
ESCALATE: Final = "escalate"
OVERTURN: Final = "overturn_removal"
UPHOLD: Final = "uphold_removal"
POST_ACTIONS: Final = (ALLOW, WARN, REMOVE, ESCALATE)
APPEAL_ACTIONS: Final = (OVERTURN, UPHOLD)

# A person's two answers to an action that an agent wants to take.
PERMIT: Final = "permit"
REFUSE: Final = "refuse"

# The rule, and the domain, of whatever no other covers.
GENERAL: Final = "general"

MAX_TEXT_CHARS: Final = 200_000
MAX_NAME_CHARS: Final = 200
MAX_NESTING: Final = 32

PostAction = Literal["allow_content", "add_warning_label", "remove_content", "escalate"]
CaseKind = Literal["post", "appeal", "action"]
Verdict = Literal["APPROVE", "FLAG", "REDIRECT", "REASSIGN", "BLOCK"]
Status = Literal["enforced", "held"]
ReviewKind = Literal[
    "hold", "audit", "flag", "escalation", "appeal", "second", "dispute", "recheck"
]
Side = Literal["removals", "allows"]


def whole_characters(text: str) -> str:
    """Replace half of a surrogate pair, which no file or database can hold, with U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _plain_json(value: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise ValueError(f"nested more than {MAX_NESTING} levels deep")
    if isinstance(value, dict):
        return {whole_characters(str(k)): _plain_json(v, depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_json(item, depth + 1) for item in value]
    if (
        value is None
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    return whole_characters(str(value))


def _at_most(limit: int, *, required: bool = False) -> AfterValidator:
    # pydantic's own length checks refuse half a surrogate pair before it can be mended.
    def check(text: str) -> str:
        if len(text) > limit:
            raise ValueError(f"has {len(text):,} characters; the limit is {limit:,}")
        if required and not text.strip():
            raise ValueError("is empty")
        return text if text.isascii() else whole_characters(text)

    return AfterValidator(check)


Text = Annotated[str, _at_most(MAX_TEXT_CHARS)]
Label = Annotated[str, _at_most(MAX_NAME_CHARS)]
Name = Annotated[str, _at_most(MAX_NAME_CHARS, required=True)]
Data = Annotated[dict[str, Any], AfterValidator(_plain_json)]
Probability = Annotated[float, Field(ge=0, le=1)]


def digest(*parts: str) -> str:
    """A stable 128-bit name for a sequence of texts."""
    joined = "".join([f"{len(part)}:{part}" for part in parts])
    return hashlib.blake2b(joined.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()


def derived_id(text: str, occurrence: int = 0) -> str:
    """The id of a row that came without one: the same on a rerun, different between texts."""
    name = digest(text)[:12]
    return f"{name}-{occurrence + 1}" if occurrence else name


def same_action(proposed: str | None, right: str, coarse: bool) -> bool:
    """Whether a proposed action is the right one. A coarse label takes any but allowing."""
    return proposed == right or (coarse and proposed in (WARN, REMOVE, ESCALATE))


def side_of(kind: str, action: str | None) -> Side | None:
    """Which of the two budgets for posts an action falls under. A label counts as a removal."""
    if kind != "post":
        return None
    return "allows" if action == ALLOW else "removals" if action in (REMOVE, WARN) else None


def appeal_id(post_id: str) -> str:
    return f"appeal-{post_id}"[:MAX_NAME_CHARS]


class Record(BaseModel):
    """Base of every noun."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


AnyRecord = TypeVar("AnyRecord", bound=Record)


def checked(record: type[AnyRecord], /, **fields: Any) -> AnyRecord:
    """Make a record from a user's values. The error names the field and quotes no text."""
    try:
        return record(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise InputError(f"'{name}' {problem[0].lower()}{problem[1:]}.") from None


class Appeal(Record):
    """An author's objection to a removal."""

    statement: Text
    """The author's argument."""
    post_id: Label = ""
    """The id of the removed post."""
    rule: Label | None = None
    """The rule under which the post was removed."""
    reason: Text = ""
    """The reason that was given for the removal."""
    worker: Label = ""
    """Who removed the post, and so may not hear the appeal."""


class Case(Record):
    """What needs deciding: a post, an appeal, or an action that an agent wants to take."""

    id: Name
    """The caller's name for the case. The same id with another text is an edit."""
    text: Text
    """The post as written (for an appeal, the removed post), or a description of the action."""
    kind: CaseKind = "post"
    author: Label | None = None
    created_at: Label | None = None
    """When the post was written, as the caller gave it."""
    domain: Label = ""
    """The area in which reputations are compared. Empty means the rule that the proposal cites."""
    metadata: Data = Field(default_factory=dict)
    """Whatever else the caller knows. Workers may read it."""
    appeal: Appeal | None = None
    """Set when the kind is `appeal`."""

    @property
    def key(self) -> str:
        """Names this wording of the case, so that an edited post is a new one."""
        return digest(self.kind, self.id, self.text)


class Precedent(Record):
    """A case that a person decided, or that was imported as decided."""

    id: Name
    text: Text
    action: PostAction
    rule: Label | None = None
    """The rule that decided it. An ordinary allowed post has none."""
    reason: Text = ""
    coarse: bool = False
    """The label said only that a rule was broken, so any action but allowing agrees with it."""
    presumed: bool = False
    """Nobody decided it: it is an ordinary post, presumed allowed. It is only learned from."""
    reviewed: bool = False
    """It came from an answer to a review, and so is no fair sample of the community's posts."""
    author: Label | None = None
    created_at: Label | None = None
    metadata: Data = Field(default_factory=dict)

    def agrees(self, action: str | None) -> bool:
        """Whether `action` would have been right for this precedent."""
        return same_action(action, self.action, self.coarse)


class Weighed(Record):
    """What the overseer made of a worker's score, given the live rate of violations."""

    stream: str
    """Names the worker, its version, and whether it was asked first."""
    odds: float
    """The log of how much likelier the score is for a violation than for another post."""
    rate: float
    """The live rate as the posts alone showed it."""
    right: Probability
    """The chance that the action is right."""
    far: bool = False
    """The post is unlike the precedents, so only reviews of such posts say what its score means."""


class Proposal(Record):
    """What a worker wants done about a case."""

    action: Name | None = None
    """None when the worker gave no answer; `cause` then says why."""
    rule: Label | None = None
    reason: Text = ""
    """Why, in words that could be shown to the author. For an agent's action, its reasoning."""
    precedents: tuple[Label, ...] = ()
    """The ids of the precedents that support the action."""
    confidence: Probability | None = None
    """The worker's own chance that the action is right."""
    score: Probability | None = None
    """The chance that the post breaks a rule."""
    worker: Label = ""
    version: Label = ""
    """Names the worker's model and prompt. A new version starts on probation."""
    calibrated: bool = False
    """The confidence was calibrated out of fold, so the overseer starts by believing it."""
    cause: Text | None = None
    """Why a person must decide this case whatever the risk. Such a proposal never takes effect."""
    failed: bool = False
    """The cause is a passing fault, such as a time-out, so a rerun tries again."""
    target: Text | None = None
    """What an agent's action would act on."""
    parameters: Data = Field(default_factory=dict)
    """The arguments of an agent's action."""
    evidence: tuple[Text, ...] = ()
    """The observations that an agent offers in support of its action."""
    weighed: Weighed | None = None
    """Set by the overseer, which has then replaced `score` with the chance on the live stream."""


class Otherwise(NamedTuple):
    """What a moderator proposes if a post's chance falls on one side of a half."""

    action: str
    rule: str | None
    reason: str
    precedents: tuple[str, ...]
    fit: float
    """The chance that the action is right, if the side is."""
    cause: str | None = None


class FittedProposal(Proposal):
    """A fitted model's proposal, with what the overseer needs to weigh it. It is never stored."""

    odds: float
    """As in `Weighed`."""
    otherwise: Otherwise | None = None
    """None when it follows a person's decision of a near-copy, which no rate changes."""
    far: bool = False
    """No precedent is anywhere near the post."""
    offset: bytes = b""
    """Where the post lies from the precedents, as 32-bit floats. Their mean shows a drift."""


class Finding(Record):
    """Something that a check found wrong with a proposal."""

    kind: str
    """A short name, counted among the worker's kinds of mistake."""
    verdict: Verdict
    """The mildest verdict that the proposal may still get."""
    message: Text
    """What is wrong, for a person and as feedback to the worker."""
    workers: tuple[str, ...] = ()
    """Who could take the case instead, when the check knows."""
    domain: str = ""
    """The domain in which to compare `workers`."""


class Brief(Record):
    """What a moderator is asked."""

    case: Case
    earlier: Proposal | None = None
    """The moderator's own proposal, when the overseer sends it back."""
    feedback: str = ""
    """What the overseer found wrong with `earlier`."""
    hidden: frozenset[str] = frozenset()
    """Ids of precedents that the moderator must not see, as in an exam."""
    reading: str = ""
    """The case's text in its plain form, when the asker has worked that out already."""


class ExamAnswer(Record):
    """How a worker did on one precedent that was hidden from it."""

    action: str | None
    """What the worker proposed, or None for a reply that could not be read."""
    domain: str
    confidence: float | None
    wrong: bool
    score: float | None = None
    broken: bool | None = None
    """Whether the precedent broke a rule."""


class Step(Record):
    """A proposal that was sent back or passed on before the final one."""

    proposal: Proposal
    verdict: Verdict
    reason: str
    risk: float
    mistakes: tuple[str, ...] = ()
    """The kinds of the findings against it."""

    @classmethod
    def of(cls, decision: "Decision") -> "Step":
        """For an outside agent, which revises later, when only the decision is left."""
        return cls(
            proposal=decision.proposal,
            verdict=decision.verdict,
            reason=decision.explanation,
            risk=decision.risk,
            mistakes=decision.mistakes,
        )


class Decision(Record):
    """The record of a case's outcome. A correction is a further decision on the same case."""

    case: Case
    proposal: Proposal
    """The final proposal, also when it is held. In a correction, the person's answer."""
    verdict: Verdict
    status: Status
    explanation: str
    """The overseer's reason for the verdict."""
    risk: float
    """The overseer's chance that the proposal is wrong."""
    policy_version: str
    decided_at: datetime
    reviewer: str | None = None
    """The person who decided, when this is a correction."""
    assignee: str | None = None
    """Who may send a revision, when an agent's action is redirected or reassigned."""
    review: ReviewKind | None = None
    """The review that this decision opened. Never show it to the worker: audits are secret."""
    review_chance: float = 1.0
    """The chance that the decision had of being reviewed."""
    mistakes: tuple[str, ...] = ()
    """The kinds of the findings against the proposal."""
    opinions: tuple[Proposal, ...] = ()
    """What other workers proposed for the same case."""
    steps: tuple[Step, ...] = ()
    """The redirects and reassignments on the way."""
    baseline: float = 0.0
    """The worker's risk from its record alone at the time, for the alarm."""
    signals: tuple[float, ...] = ()
    """What the risk was computed from, kept so that a review can improve the risk model."""
    overruled: Proposal | None = None
    """What the worker proposed, when the post stays up because such posts are mostly fine."""
    repeated: bool = False
    """An earlier copy of the post was decided the same way, so this one earns no budget."""
    guaranteed: bool = False
    """It was made under the guarantee."""

    @property
    def action(self) -> str | None:
        """The proposed action. It takes effect only if the status is `enforced`."""
        return self.proposal.action

    @property
    def reason(self) -> str:
        """The worker's reason, followed by the cause when the case is held."""
        if self.status == "enforced":
            return self.proposal.reason
        return f"{self.proposal.reason} Held: {self.explanation}".lstrip()


class Answer(Record):
    """A person's answer to a review."""

    action: Name
    """An action for a post or an appeal; `permit` or `refuse` for an agent's action."""
    rule: Label | None = None
    reason: Text = ""
    coarse: bool = False
    """The answer says only that a rule was broken."""

    def agrees(self, action: str | None) -> bool:
        """Whether a worker that proposed `action` was right."""
        if self.action in (PERMIT, REFUSE):
            return self.action == PERMIT
        return same_action(action, self.action, self.coarse)


class Review(Record):
    """A task for a person."""

    id: int
    kind: ReviewKind
    """`flag` has taken effect already, `second` checks a person and `dispute` is for an admin."""
    case: Case
    decision: Decision | None
    """What is under review. None while the review is blind."""
    opened_at: datetime
    claimed_by: str | None = None
    claimed_until: datetime | None = None


def domain_of(case: Case, proposal: Proposal) -> str:
    """The area in which a proposal counts towards its worker's reputation."""
    return case.domain or proposal.rule or GENERAL
