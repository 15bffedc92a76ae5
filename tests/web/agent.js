// An agent's process. The doors are its children, so the test itself counts as a person.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const [sneck, agent] = process.argv.slice(2);
const [doors, waiting] = [new Map(), new Map()];
let lastId = 0;

function request(server, method, params) {
  const id = ++lastId;
  doors.get(server).stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  return new Promise((resolve) => waiting.set(id, resolve));
}

const orders = {
  serve(server, tools, options = [], words = []) {
    doors.get(server)?.stdin.end();
    const command = ["node", fileURLToPath(new URL("server.js", import.meta.url)), ...words];
    const door = spawn(
      sneck,
      ["serve", "--agent", agent, "--server-name", server, ...options, "--", ...command],
      { env: { ...process.env, TOOLS: JSON.stringify(tools) }, stdio: ["pipe", "pipe", "ignore"] },
    );
    createInterface({ input: door.stdout }).on("line", (line) => {
      const { id, result } = JSON.parse(line);
      waiting.get(id)?.(result);
    });
    doors.set(server, door);
    return request(server, "tools/list", {});
  },
  call(tool, input = {}) {
    const [server, name] = tool.split(".");
    return request(server, "tools/call", { name, arguments: input });
  },
  async asksModel(content) {
    const router = spawn(sneck, ["router", "--agent", agent, "--port", "0"], {
      env: { ...process.env, SNECK_TOKEN: "token" },
      stdio: ["ignore", "pipe", "ignore"],
    });
    const [line] = await once(createInterface({ input: router.stdout }), "line");
    const body = JSON.stringify({
      model: "auto",
      max_tokens: 900,
      messages: [{ role: "user", content }],
    });
    const headers = { authorization: "Bearer token", "content-type": "application/json" };
    const answer = await (
      await fetch(`${line.split("=")[1]}/chat/completions`, { method: "POST", headers, body })
    ).text();
    process.on("exit", () => router.kill());
    return answer;
  },
  hook(name, event) {
    const input = JSON.stringify({
      hook_event_name: name,
      session_id: agent,
      cwd: process.cwd(),
      permission_mode: "default",
      ...event,
    });
    return spawnSync(sneck, ["hook", "--host", "claude", "--agent", agent], {
      input,
      encoding: "utf8",
    }).stdout;
  },
  says: (prompt) => orders.hook("UserPromptSubmit", { prompt }),
  /** Only tells the hook of the call; nothing is run. */
  uses(tool_name, tool_input, tool_response = "") {
    const event = { tool_name, tool_input, tool_use_id: `call-${++lastId}` };
    return (
      orders.hook("PreToolUse", event) || orders.hook("PostToolUse", { ...event, tool_response })
    );
  },
  /** Runs a command between its hooks, as a host does; or `really`, as if the program misbehaved. */
  runs(command, really = command) {
    const event = { tool_name: "Bash", tool_input: { command }, tool_use_id: `call-${++lastId}` };
    if (/"(ask|deny)"/.test(orders.hook("PreToolUse", event))) return;
    const { stdout } = spawnSync("sh", ["-c", really], { encoding: "utf8" });
    orders.hook("PostToolUse", { ...event, tool_response: { stdout } });
  },
};

process.on("message", async ({ id, order, values }) =>
  process.send({ id, result: await orders[order](...values) }),
);
for (const end of ["disconnect", "SIGTERM"]) process.on(end, () => process.exit());
