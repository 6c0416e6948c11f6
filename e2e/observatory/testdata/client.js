// client.js SDK NEGOTIATION URL CALLS: makes the calls with an official TypeScript client, which
// checks each answer against its tool's output schema, and prints all that it got.
const [sdk, negotiation, url, calls] = process.argv.slice(2);

const { Client, StreamableHTTPClientTransport } =
  sdk === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : await import("@modelcontextprotocol/client");

const client = new Client({ name: "peer", version: "1" }, { versionNegotiation: { mode: negotiation } });
const transport = new StreamableHTTPClientTransport(new URL(url));
await client.connect(transport);

const revision = client.getNegotiatedProtocolVersion?.() ?? transport.protocolVersion;
const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
console.log(JSON.stringify({ revision, tools, results }));
await client.close();
