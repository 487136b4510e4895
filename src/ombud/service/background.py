"""Work that goes on beside the requests."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from ombud.service import logs

T = TypeVar("T")


async def repeat(
    name: str,
    step: Callable[[], Awaitable[object]],
    seconds: float,
    wake: asyncio.Event | None = None,
) -> None:
    """Take a step every so often, or when woken, until cancelled. A failure stops nothing."""
    wake, failing = wake or asyncio.Event(), False
    while True:
        wake.clear()
        try:
            await step()
        except Exception as error:
            # An outage is logged when it starts and ends, and not every second in between.
            if not failing:
                logs.failure("background work failed", error, work=name)
            failing = True
        else:
            if failing:
                logs.event("background work recovered", work=name)
            failing = False
        await woken(wake, seconds)


async def woken(wake: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await wake.wait()


def detached(work: Callable[[], T]) -> asyncio.Future[T]:
    """Run on a thread that does not keep a stopping server alive, as an executor's would."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)
