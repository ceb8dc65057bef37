from tests.cli.commands.test_admin import turnout
from tests.mcp.conftest import site

__all__ = ["site", "turnout"]
