"""From what a user writes after `--moderator` to a moderator."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ombud.llm.client import ChatClient, Meter
from ombud.llm.settings import GuardFamily, ModelOptions, endpoint_for, find_worker
from ombud.moderators.agent import LlmModerator
from ombud.moderators.custom import PythonModerator, import_object
from ombud.moderators.guard import GuardModerator, guard_family
from ombud.moderators.protocol import Moderator
from ombud.policy import Policy

if TYPE_CHECKING:
    from ombud.precedents.index import PrecedentIndex


def read_spec(
    spec: str, options: ModelOptions, meter: Meter
) -> Callable[[Policy, "PrecedentIndex"], Moderator]:
    """Check a spec now, and return a cheap, picklable function that makes its moderator."""
    name, worker = find_worker(spec, options)
    if worker.kind == "python":
        target = import_object(worker.model)
        return partial(_unchanged, PythonModerator(target, name, worker.concurrency or 1))
    client = ChatClient(endpoint_for(name, worker, options), meter)
    if worker.kind == "guard":
        return partial(_guard, name, client, worker.family or guard_family(worker.model))
    one_call = options.one_call or worker.mode == "one-call"
    return partial(LlmModerator, name, client, one_call=one_call)


def adapt(obj: object, name: str | None = None) -> Moderator:
    """Make a moderator of a function of a case, or of an object or class with `propose(case)`."""
    return PythonModerator(obj, name)


def _unchanged(moderator: Moderator, policy: Policy, index: "PrecedentIndex") -> Moderator:
    return moderator


def _guard(
    name: str, client: ChatClient, family: GuardFamily, policy: Policy, index: "PrecedentIndex"
) -> Moderator:
    return GuardModerator(name, client, policy, family)
