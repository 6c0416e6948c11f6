// refused.js FOLDER: prints the names of the saved tool lists that the TypeScript SDK's client refuses.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ListToolsResultSchema } from "@modelcontextprotocol/sdk/types.js";

const folder = process.argv[2];
for (const name of readdirSync(folder)) {
  const saved = JSON.parse(readFileSync(join(folder, name), "utf8"));
  const tools = saved.result?.tools ?? saved.tools ?? saved;
  if (!ListToolsResultSchema.safeParse({ tools }).success) console.log(name);
}
