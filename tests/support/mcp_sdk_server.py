"""A server as people write them, on the official SDK. As a script it serves stdio."""

from mcp.server import MCPServer
from pydantic import BaseModel

server = MCPServer("shop", log_level="CRITICAL")


class Stock(BaseModel):
    sku: str
    units: int


@server.tool()
def stock(sku: str, warehouse: str | None = None) -> Stock:
    """Units in stock."""
    if sku != "A-1":
        raise ValueError("no such article")
    return Stock(sku=sku, units=7)


if __name__ == "__main__":
    server.run()
