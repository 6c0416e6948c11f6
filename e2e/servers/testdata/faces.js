// faces.js FILE: a stock TypeScript server that shows what FILE says, read anew for each client. It
// serves HTTP if $PORT is set, and else stdio.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, ResourceTemplate, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function tides({ era }) {
  const said = JSON.parse(readFileSync(process.argv[2], "utf8"));
  const { tool = "Gives the tide.", prompt = "Plans a trip.", late } = { ...said, ...said[era] };
  const server = new McpServer({ name: "tides", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  const addTools = () => {
    for (const name of ["get_tide", "get_tides"]) server.registerTool(name, { description: tool }, async () => ({ content: [] }));
  };
  if (late) setTimeout(addTools, late);
  else addTools();
  if (prompt) server.registerPrompt("plan", { description: prompt, argsSchema: z.object({ port: z.string() }) }, () => ({ messages: [] }));
  server.registerResource("chart", new ResourceTemplate("chart://{port}", { list: undefined }), {}, () => ({ contents: [] }));
  return server;
}

if (process.env.PORT) createServer(toNodeHandler(createMcpHandler(tides))).listen(process.env.PORT, "127.0.0.1");
else serveStdio(tides);
