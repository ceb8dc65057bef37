"""OpenTelemetry traces, one for each root run. None of OpenTelemetry is loaded unless its settings ask."""

import logging
import os
from contextlib import AbstractAsyncContextManager, nullcontext

from turnout.store.postgres import Store

log = logging.getLogger(__name__)


def tracing(store: Store) -> AbstractAsyncContextManager[None]:
    """Send traces if the OTEL_ settings ask. A bad one is only logged: platforms set them for everyone."""
    exporters = [name.strip() for name in _setting("TRACES_EXPORTER").split(",") if name]
    endpoint = _setting("EXPORTER_OTLP_TRACES_ENDPOINT") or _setting("EXPORTER_OTLP_ENDPOINT")
    protocol = _setting("EXPORTER_OTLP_TRACES_PROTOCOL") or _setting("EXPORTER_OTLP_PROTOCOL")
    if _setting("SDK_DISABLED") == "true" or exporters == ["none"] or not (exporters or endpoint):
        return nullcontext()
    if (exporters and "otlp" not in exporters) or protocol not in ("", "http/protobuf"):
        log.warning("Traces are off: Turnout sends them only by OTLP, with the protocol http/protobuf.")
        return nullcontext()
    try:
        from turnout.service.monitoring.tracing.exporter import Exporter

        return Exporter(store).running()
    except ImportError:
        log.warning("Traces are off: they need Turnout to be installed with its extra, as turnout[traces].")
    except (ValueError, OSError) as error:
        log.warning("Traces are off: an OTEL_ setting cannot be used. %s", error)
    return nullcontext()


def _setting(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()
