import logging
import os
from dataclasses import dataclass

import turnout
from gallery.database import Photo, Session, engine
from gallery.tracing import start_tracing, tracer
from turnout import task

log = logging.getLogger(__name__)

turnout.on_startup(start_tracing)


@turnout.on_shutdown
async def disconnect() -> None:
    await engine.dispose()


@dataclass
class Thumbnail:
    name: str
    width: int


@task(queue="images", retry_safe=True, timeout="1m")
async def resize(photo_id: int, width: int) -> Thumbnail:
    async with Session() as session:
        photo = await session.get_one(Photo, photo_id)
    with tracer.start_as_current_span("scale"):
        return Thumbnail(photo.name, min(width, photo.width))


@task(debounce={"key": "{{ input.album }}", "delay": "2s"})
def render_album(album: str, title: str) -> str:
    return f"<h1>{title}</h1>"


@task(process=True)
def export(names: list[str], ctx) -> int:
    """Pack photos with a library that may crash, and so in a process that serves nothing else."""
    for done, name in enumerate(names, 1):
        if name.endswith(".raw"):
            os._exit(70)
        log.info("Packing %s", name)
        ctx.progress(done, len(names), name)
    return len(names)
