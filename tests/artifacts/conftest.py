from tests.cli.commands.test_operating_commands import turnout
from tests.mcp.conftest import site

__all__ = ["site", "turnout"]
