// A small stdio server for the hub's tests: `member.mjs NAME [ERA]`, where ERA is `legacy` or
// `modern` if it knows only that one. All of them count ids, tokens and tasks alike.
import { createInterface } from "node:readline";

const [name, era] = process.argv.slice(2);
const META = "io.modelcontextprotocol/";
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const say = (value) => ({ content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }] });
const never = new Promise(() => {});
const [heard, questions] = [[], new Map()];

const TOOLS = {
  get_name: () => say(name),
  get_text: (params) => say(params.arguments.text),
  get_heard: () => say(heard),
  get_variable: (params) => say(process.env[params.arguments.name] ?? "unset"),
  get_link: () => ({ content: [{ type: "resource_link", name: "same", uri: "notes://same" }] }),
  get_task: () => ({ task: { taskId: "0", status: "working" } }),
  get_nothing: () => never,
  get_crash: () => process.exit(3),
  get_deaf: () => {
    process.stdin.pause();
    setInterval(() => {}, 1000);
    return say("deaf");
  },
  get_answer: async (params) => {
    const id = questions.size;
    const answer = new Promise((resolve) => questions.set(id, resolve));
    send({ id, method: params.arguments.method, params: { message: name, _meta: { progressToken: 0 } } });
    return say(await answer);
  },
  get_progress: (params) => {
    send({ method: "notifications/progress", params: { progressToken: params.arguments.token, progress: 1, message: name } });
    return say("done");
  },
  get_prompt: () => {
    prompts.push({ name: "later" });
    send({ method: "notifications/prompts/list_changed" });
    return say("done");
  },
};
const tools = Object.keys(TOOLS).map((name) => ({ name, description: "For tests.", inputSchema: { type: "object" } }));
const prompts = [{ name: "greet" }];
const greeting = { capabilities: { tools: {}, prompts: {}, resources: {}, logging: {} }, instructions: `This is ${name}.` };

const METHODS = {
  initialize: () => era !== "modern" && greeting,
  "server/discover": () => era !== "legacy" && greeting,
  "tools/list": ({ cursor }) => (cursor ? { tools: tools.slice(2) } : { tools: tools.slice(0, 2), nextCursor: "2" }),
  "tools/call": (params) => TOOLS[params.name](params),
  "prompts/list": () => ({ prompts }),
  "prompts/get": (params) => ({ description: `${params.name} of ${name}`, messages: [] }),
  "resources/list": () => ({ resources: [`notes://${name}`, "notes://same"].map((uri) => ({ uri, name: uri })) }),
  "resources/templates/list": () => ({ resourceTemplates: [{ name, uriTemplate: `notes://${name}/{day}` }] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: name }] }),
  "resources/subscribe": () => ({}),
  "completion/complete": ({ ref }) => ({ completion: { values: [name, ref.name ?? ref.uri] } }),
  "tasks/get": ({ taskId }) => ({ taskId, status: "working", statusMessage: `${taskId} of ${name}` }),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params = {}, result } = JSON.parse(line);
  if (!method) return questions.get(id)(result);
  heard.push({ method, ...params, _meta: undefined, arguments: undefined });
  if (id === undefined) return;
  const isModern = params._meta?.[`${META}protocolVersion`] !== undefined;
  const answer = era !== (isModern ? "legacy" : "modern") && (await METHODS[method]?.(params));
  send(answer ? { id, result: answer } : { id, error: { code: -32601, message: "no such method" } });
});
