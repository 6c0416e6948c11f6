// waking.js MILLISECONDS: a stock TypeScript server that takes that long to wake. It serves HTTP if
// $PORT is set, where a GET of /sleep puts it to sleep, and else stdio. The SDK gives older clients
// another outputSchema for its tool.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const delay = Number(process.argv[2]);

function harbours() {
  const server = new McpServer({ name: "harbours", version: "1" });
  server.registerTool("list_harbours", { description: "Lists harbours.", outputSchema: z.array(z.string()) }, async () => ({ content: [] }));
  return server;
}

if (process.env.PORT) {
  const serve = toNodeHandler(createMcpHandler(harbours));
  let awake;
  createServer(async (request, response) => {
    if (request.url === "/sleep") {
      awake = sleep(delay);
      return response.end("true");
    }
    await awake;
    serve(request, response);
  }).listen(process.env.PORT, "127.0.0.1");
} else {
  await sleep(delay);
  serveStdio(harbours);
}
