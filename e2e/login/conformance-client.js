// What the conformance suite runs: lookout login with the scenario's credentials, and then a check.
// Given "--browse URL" it is the browser, for servers that agree without a page.
import { spawnSync } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const url = process.argv.at(-1);
if (process.argv[2] === "--browse") {
  await fetch(url);
  process.exit(0);
}

const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const folder = mkdtempSync(join(process.env.HOME, "logins-"));
const flags = ["--no-keyring"];
if (given.client_id) flags.push("--client-id", given.client_id);
if (given.private_key_pem) {
  writeFileSync(join(folder, "key.pem"), given.private_key_pem);
  flags.push("--client-key", join(folder, "key.pem"));
}
if (scenario.includes("client-credentials")) flags.push("--client-credentials");
if (scenario.includes("cimd")) flags.push("--client-metadata", "https://conformance-test.local/client-metadata.json");

const env = {
  LOOKOUT_LOGINS: folder,
  LOOKOUT_CLIENT_SECRET: given.client_secret ?? "",
  BROWSER: `${process.execPath} ${process.argv[1]} --browse`,
};
const lookout = (...args) => spawnSync(process.env.LOOKOUT, args, { env, stdio: ["ignore", "inherit", "inherit"] }).status;
let status = lookout("login", ...flags, url);
// Told to log in again, a user does.
if (status === 0 && lookout("check", url) === 2) status = lookout("login", ...flags, url);
process.exit(status ?? 1);
