// What the suite's client scenarios run: `client.mjs SNECK URL`. It is a plain stdio client, so all
// that the suite sees of HTTP and OAuth is sneck's.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const [sneck, url] = process.argv.slice(2);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const version = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION;
const clientInfo = { name: "sneck-test-client", version: "1" };
const _meta =
  version < "2026"
    ? undefined
    : {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": clientInfo,
      };
const stdio = ["pipe", "pipe", "inherit"];
const door = spawn(sneck, ["serve", "--server-name", `suite-${process.pid}`, "--url", url], { stdio });
const lines = createInterface({ input: door.stdout })[Symbol.asyncIterator]();
const send = (message) => door.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
let [id, signIns] = [0, 0];

// Does what the door's answer tells a person to do.
async function signIn(advice) {
  const options = advice.match(/--scope=[^ `]+/g) ?? [];
  if (context.client_id) options.push("--client-id", context.client_id);
  // In every scenario: sneck must use it only where the authorization server takes one.
  options.push("--client-metadata", "https://conformance-test.local/client-metadata.json");
  const env = { ...process.env, SNECK_CLIENT_SECRET: context.client_secret ?? "" };
  const login = spawn(sneck, ["login", url, "--no-open", ...options], { stdio, env });
  createInterface({ input: login.stdout }).on("line", (line) => line.startsWith("http") && fetch(line));
  return (await once(login, "exit"))[0] === 0;
}

async function request(method, params) {
  send({ id: ++id, method, params: { ...params, _meta } });
  let reply;
  do reply = JSON.parse((await lines.next()).value);
  while (reply.id !== id || reply.method);
  const why = reply.error?.message ?? "";
  if (why.includes("[login-needed]") && ++signIns < 3 && (await signIn(why))) return request(method, params);
  if (why) throw new Error(why);
  return reply.result;
}

try {
  if (!_meta) {
    await request("initialize", { protocolVersion: version, capabilities: {}, clientInfo });
    send({ method: "notifications/initialized" });
  }
  const { tools } = await request("tools/list");
  for (const call of context.toolCalls ?? tools.map(({ name }) => ({ name, arguments: { a: 1, b: 2, region: "x" } }))) {
    await request("tools/call", call);
  }
} finally {
  door.stdin.end();
  await once(door, "exit");
}
