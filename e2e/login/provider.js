// An MCP server of the TypeScript SDK behind oidc-provider, whose refresh tokens rotate. Using one
// twice revokes its grant. GET /counts tells what the provider did.
import { createPublicKey } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import Provider, { errors } from "oidc-provider";

const origin = `http://127.0.0.1:${process.env.PORT}`;
const resource = `${origin}/mcp`;
const issuer = `http://127.0.0.1:${process.env.ISSUER_PORT}`;
const lifetime = Number(process.env.LIFETIME);

const provider = new Provider(issuer, {
  clients: [
    {
      client_id: "machine",
      grant_types: ["client_credentials"],
      response_types: [],
      token_endpoint_auth_method: "private_key_jwt",
      jwks: { keys: [createPublicKey(process.env.MACHINE_KEY).export({ format: "jwk" })] },
    },
  ],
  features: {
    registration: { enabled: true },
    revocation: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo(_, indicator) {
        if (indicator !== resource) throw new errors.InvalidTarget();
        return { scope: "tides:read tides:write", audience: resource, accessTokenTTL: lifetime, accessTokenFormat: "opaque" };
      },
    },
  },
  clockTolerance: 0,
  rotateRefreshToken: true,
});
// Its pages import a font, and the browser may ask no other host for anything.
provider.use(async (ctx, next) => {
  await next();
  if (typeof ctx.body === "string") ctx.body = ctx.body.replace(/@import url\(.*?\);/g, "");
});

const counts = { refreshed: 0, revoked: 0 };
provider.on("refresh_token.consumed", () => counts.refreshed++);
provider.on("grant.revoked", () => counts.revoked++);

async function accepts(header = "") {
  const value = header.replace("Bearer ", "");
  const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
  return token?.aud === resource && token.scopes.has("tides:read");
}

async function serve(request, response) {
  const json = (body) => response.setHeader("Content-Type", "application/json").end(JSON.stringify(body));
  if (request.url === "/counts") return json(counts);
  if (request.url === "/.well-known/oauth-protected-resource/mcp") {
    return json({ resource, authorization_servers: [issuer], scopes_supported: ["tides:read", "tides:write"] });
  }
  if (request.url !== "/mcp") return response.writeHead(404).end();
  if (!(await accepts(request.headers.authorization))) return response.writeHead(401, { "WWW-Authenticate": "Bearer" }).end();

  const server = new McpServer({ name: "tides", version: "1.0.0" });
  server.registerTool("get_tide", { description: "Gives the tide." }, () => ({ content: [] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

createServer(provider.callback()).listen(process.env.ISSUER_PORT, "127.0.0.1", () => createServer(serve).listen(process.env.PORT, "127.0.0.1"));
