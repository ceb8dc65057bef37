from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException
from sqlalchemy.exc import IntegrityError

import turnout
from gallery.database import Base, Photo, Session, engine
from gallery.tasks import Thumbnail, export, render_album, resize
from gallery.tracing import start_tracing


@asynccontextmanager
async def lifespan(_: FastAPI):
    start_tracing()  # FastAPI then makes a span for each request.
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


@app.post("/photos/{id}")
async def upload(id: int, name: str, width: int) -> list[Thumbnail]:
    try:
        async with Session.begin() as session:
            sizes = [{"photo_id": id, "width": each} for each in (200, 800)]
            jobs = await resize.using(connection=session).aenqueue_many(sizes)
            session.add(Photo(id=id, name=name, width=width))
    except IntegrityError:
        raise HTTPException(409, "There is such a photo already.") from None
    return await turnout.aresults(jobs, timeout=30)


@app.post("/photos/{id}/publish")
async def publish(id: int) -> str:
    async with Session.begin() as session:
        return await turnout.enqueue("publish", {"photo_id": id, "width": 400}, connection=session)


@app.put("/albums/{album}")
async def rename(album: str, title: str) -> str:
    return (await render_album.aenqueue(album, title)).id


@app.post("/exports")
def start_export(names: list[str]) -> str:
    return export.using(labels={"by": "web"}).enqueue(names).id
