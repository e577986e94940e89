"""The official MCP client, held to one version of the protocol."""

from contextlib import asynccontextmanager
from unittest.mock import patch

from mcp import Client
from mcp_types.version import LATEST_PROTOCOL_VERSION

VERSIONS = (LATEST_PROTOCOL_VERSION, "2025-06-18", "auto")


@asynccontextmanager
async def pinned(transport, version):
    """With `auto`, the client asks the server, and must end up with the newest. It has no option for an older handshake."""
    has_handshake = version == "2025-06-18"
    with patch("mcp.client.session.LATEST_HANDSHAKE_VERSION", "2025-06-18"):
        async with Client(transport, mode="legacy" if has_handshake else version) as client:
            assert client.protocol_version == (version if has_handshake else LATEST_PROTOCOL_VERSION)
            yield client
