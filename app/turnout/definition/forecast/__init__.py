"""What a workflow will do and need, worked out without running it."""

from turnout.definition.forecast.mermaid import as_mermaid
from turnout.definition.forecast.report import Forecast, forecast

__all__ = ["Forecast", "as_mermaid", "forecast"]
