"""A server on the Python SDK, old or new: on stdio, or with a port over HTTP."""
import base64
import os
import sys

try:
    from mcp.server.mcpserver import Image, MCPServer as Server
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server, Image

server = Server("live", instructions="Sums are exact.")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two integers."""
    with open("pids", "a") as pids:
        print(os.getpid(), file=pids)
    return a + b


@server.tool()
def dot() -> Image:
    """Show one pixel."""
    return Image(data=base64.b64decode("R0lGODlhAQABAAAAACw="), format="gif")


if len(sys.argv) == 1:
    server.run()
else:
    import uvicorn

    uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
