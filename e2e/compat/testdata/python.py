"""python.py URL...: prints, for each server, the tools that the Python SDK's client loads, or why it loads none."""

import asyncio
import json
import sys
from datetime import timedelta

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def main():
    async with httpx.AsyncClient() as http:
        for url in sys.argv[1:]:
            try:
                async with streamable_http_client(url, http_client=http) as (read, write, _):
                    async with ClientSession(read, write, timedelta(seconds=60)) as session:
                        await session.initialize()
                        listed = await session.list_tools()
                        print(json.dumps([[tool.name, tool.description] for tool in listed.tools]))
            except Exception as error:
                print(url, repr(error)[:300], file=sys.stderr)


asyncio.run(main())
