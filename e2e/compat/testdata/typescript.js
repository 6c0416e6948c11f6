// typescript.js MAJOR URL...: prints, for each server, the tools that this SDK's client loads, or why it loads none.
const [major, ...urls] = process.argv.slice(2);
const sdk = major === "1"
  ? { ...await import("@modelcontextprotocol/sdk/client/index.js"), ...await import("@modelcontextprotocol/sdk/client/streamableHttp.js") }
  : await import("@modelcontextprotocol/client");

for (const url of urls) {
  const client = new sdk.Client({ name: "oracle", version: "1" }, { versionNegotiation: { mode: "auto" } });
  try {
    await client.connect(new sdk.StreamableHTTPClientTransport(new URL(url)));
    const { tools } = await client.listTools();
    console.log(JSON.stringify(tools.map((tool) => [tool.name, tool.description])));
  } catch (error) {
    console.error(url, String(error).replace(/\s+/g, " ").slice(0, 300));
  }
  await client.close();
}
