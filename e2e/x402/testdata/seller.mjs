// The official x402 middleware on loopback. Its facilitator is a stub in this process, never the public default.
import { once } from "node:events";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import { declareDiscoveryExtension } from "@x402/extensions/bazaar";
import express from "express";

const [base, sepolia] = ["eip155:8453", "eip155:84532"];
const payTo = "0xAaAaAaAaaAaAaAaaAaAAAAAAAAaaaAaAaAaaAaA1";

async function listen(app, port = 0) {
  const server = app.listen(port, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

// Counts what an unpaid probe must never cause.
const served = { facilitator: 0, paidContent: 0 };

const facilitator = express();
facilitator.get("/supported", (_, res) =>
  res.json({ kinds: [base, sepolia].map((network) => ({ x402Version: 2, scheme: "exact", network })), extensions: [], signers: {} }),
);
facilitator.use((_, res) => {
  served.facilitator++;
  res.sendStatus(500);
});

const resourceServer = new x402ResourceServer(new HTTPFacilitatorClient({ url: await listen(facilitator) }))
  .register(base, new ExactEvmScheme())
  .register(sepolia, new ExactEvmScheme());
const exact = (price, network) => ({ scheme: "exact", price, network, payTo });

const app = express();
app.get("/served", (_, res) => res.json(served));
app.use(
  paymentMiddleware(
    {
      "GET /weather": { accepts: exact("$0.01", base), description: "Weather" },
      "GET /users/:id": { accepts: exact("$1.50", base) },
      "POST /search": {
        accepts: [exact("$0.02", base), exact("$0.001", sepolia)],
        extensions: declareDiscoveryExtension({ bodyType: "json", input: { q: "tides" }, inputSchema: { properties: { q: { type: "string" } } } }),
      },
    },
    resourceServer,
  ),
);
const paidContent = (_, res) => res.json({ n: ++served.paidContent });
app.get(["/weather", "/users/:id"], paidContent);
app.post("/search", paidContent);
await listen(app, Number(process.env.PORT));
