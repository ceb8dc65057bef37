"""An MCP server built with the official SDK. Run as a program, it serves stdio."""

import os

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel


class Stock(BaseModel):
    item: str
    count: int


def shop(entered):
    server = MCPServer("shop", log_level="CRITICAL")

    @server.tool(name="check-stock")
    def check_stock(item: str) -> Stock:
        """How many there are."""
        if item == "nothing":
            raise ToolError(f"No such item, for the key {os.environ.get('SHOP_KEY')}.")
        return Stock(item=item, count=len(item))

    @server.tool(structured_output=False)
    def order(item: str):
        entered.append(item)
        return f"Ordered {item}."

    @server.tool()
    def environment() -> list[str]:
        return [
            f"{name}={value}" for name, value in os.environ.items() if name.startswith(("SHOP_", "TURNOUT_"))
        ]

    return server


if __name__ == "__main__":
    server = shop([])

    @server.tool()
    def crash() -> None:
        os._exit(1)

    server.run()
