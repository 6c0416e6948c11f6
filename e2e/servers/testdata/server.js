// server.js SDK FORM: a stock TypeScript server on $PORT, set up as its SDK's guide shows.
// FORM is stateful, stateless or json; for version 2 also handler, modern-only and handler-json.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { z } from "zod";

const [sdk, form] = process.argv.slice(2);
const v1 = sdk === "1";
const { McpServer, createMcpHandler } = await import(v1 ? "@modelcontextprotocol/sdk/server/mcp.js" : "@modelcontextprotocol/server");
const http = await import(v1 ? "@modelcontextprotocol/sdk/server/streamableHttp.js" : "@modelcontextprotocol/node");
const Transport = http.StreamableHTTPServerTransport ?? http.NodeStreamableHTTPServerTransport;

function tides() {
  const server = new McpServer({ name: "tides", version: "1" }, { instructions: "Always call list_harbours first." });
  const shape = (members) => (v1 ? members : z.object(members));
  const answer = async () => ({ content: [] });
  server.registerTool(
    "get_tide",
    {
      description: "Gives the tide at a harbour.",
      inputSchema: shape({ harbour: z.string(), unit: z.enum(["m", "ft"]).nullish(), extra: z.any() }),
      outputSchema: shape({ height: z.number() }),
    },
    answer,
  );
  server.registerTool("list_harbours", { annotations: { readOnlyHint: true } }, answer);
  return server;
}

const sessions = new Map();

async function withTransport(request, response) {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    transport = new Transport({
      sessionIdGenerator: form === "stateless" ? undefined : randomUUID,
      enableJsonResponse: form === "json",
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    });
    await tides().connect(transport);
  }
  await transport.handleRequest(request, response);
}

const handlerOptions = { handler: {}, "modern-only": { legacy: "reject" }, "handler-json": { responseMode: "json" } }[form];
const serve = handlerOptions ? http.toNodeHandler(createMcpHandler(tides, handlerOptions)) : withTransport;

createServer((request, response) => (request.url === "/sessions" ? response.end(String(sessions.size)) : serve(request, response))).listen(
  process.env.PORT,
);
