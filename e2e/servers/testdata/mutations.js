// Prints, one to a line, a handshake and a list with one field made wrong, and whether a TypeScript SDK refuses them.
import { Client as Client2, StreamableHTTPClientTransport as Transport2 } from "@modelcontextprotocol/client";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const icons = [{ src: "https://example.com/i.png", mimeType: "image/png", sizes: ["48x48"], theme: "dark" }];
const serverInfo = { name: "n", version: "1", title: "t", description: "d", websiteUrl: "https://example.com", icons };
const schema = { $schema: "https://json-schema.org/draft/2020-12/schema", type: "object", properties: { a: {} }, required: ["a"] };
const tool = { name: "t", title: "T", description: "d", inputSchema: schema, outputSchema: schema, annotations: { title: "T", readOnlyHint: true }, icons, _meta: {} };
const capabilities = { experimental: { x: {} }, logging: {}, completions: {}, prompts: { listChanged: true }, resources: { subscribe: true }, tools: { listChanged: false } };
const tasks = { list: {}, cancel: {}, requests: { tools: { call: {} } } };
const cache = { resultType: "complete", ttlMs: 0, cacheScope: "public" };
const sound = {
  initialize: {
    handshake: { protocolVersion: "2025-11-25", capabilities: { ...capabilities, tasks }, serverInfo, instructions: "i", _meta: {} },
    list: { _meta: {}, tools: [{ ...tool, execution: { taskSupport: "optional" } }] },
  },
  "server/discover": {
    handshake: { ...cache, supportedVersions: ["2026-07-28"], capabilities: { ...capabilities, extensions: { x: {} } }, instructions: "i", _meta: { "io.modelcontextprotocol/serverInfo": serverInfo } },
    list: { ...cache, _meta: {}, tools: [tool] },
  },
};

function* paths(value, path = []) {
  if (path.length > 1) yield path;
  if (typeof value === "object") for (const key of Object.keys(value)) yield* paths(value[key], [...path, key]);
}

async function refuses(client, Transport, { method, handshake, list }) {
  const fetch = async (_, request) => {
    const sent = request.body && JSON.parse(request.body);
    if (sent?.id === undefined) return new Response(null, { status: sent ? 202 : 405 });
    const result = { [method]: handshake, "tools/list": list }[sent.method];
    return Response.json({ jsonrpc: "2.0", id: sent.id, ...(result ? { result } : { error: { code: -32601, message: "No" } }) });
  };
  try {
    await client.connect(new Transport(new URL("http://127.0.0.1/mcp"), { fetch }));
    await client.listTools();
    return false;
  } catch {
    return true;
  } finally {
    await client.close();
  }
}

console.debug = console.warn = () => {};
const me = { name: "peer", version: "1" };
for (const [method, results] of Object.entries(sound)) {
  for (const path of paths(results)) {
    for (const wrong of [undefined, null, true, -1.5, "complete", [], {}]) {
      const c = { method, ...JSON.parse(JSON.stringify(results)), change: `${path.join(".")} = ${JSON.stringify(wrong)}` };
      path.slice(0, -1).reduce((parent, key) => parent[key], c)[path.at(-1)] = wrong;
      c.refused = method === "initialize"
        ? (await refuses(new Client1(me), Transport1, c)) || (await refuses(new Client2(me), Transport2, c))
        : await refuses(new Client2(me, { versionNegotiation: { mode: "auto" } }), Transport2, c);
      console.log(JSON.stringify(c));
    }
  }
}
