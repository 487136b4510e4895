"""Putting the service together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from ombud.service import console
from ombud.service.settings import Settings
from ombud.workflows import claims
from ombud.workflows.workspace import Workspace


def create_app(workspace: Workspace, settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    workspace.refreshes_itself = False

    async def upkeep() -> None:
        while True:
            await asyncio.sleep(1)
            await asyncio.to_thread(
                claims.settle_due, workspace, second_chance=settings.second_chance
            )
            await asyncio.to_thread(workspace.refresh)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        workspace.refresh()
        task = asyncio.create_task(upkeep())
        yield
        task.cancel()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.workspace = workspace
    app.state.settings = settings
    app.state.second_chance = settings.second_chance
    app.get("/health")(lambda: {"status": "ok"})
    console.install(app)
    return app
