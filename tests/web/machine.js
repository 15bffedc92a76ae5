// A scratch machine with the real binary, which SNECK names.

import { fork, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const SNECK = resolve(process.env.SNECK);

export class Machine {
  #children = [];

  constructor(policy) {
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "sneck-")));
    const env = { PATH: process.env.PATH, HOME: this.root, RAN: join(this.root, "ran") };
    this.options = { env, cwd: join(this.root, "shop"), encoding: "utf8" };
    this.write("shop/README.md", "A shop.\n");
    this.write("ran", "");
    this.write(".sneck/policy.yaml", policy);
    spawnSync("git", ["init", "-q"], this.options);
  }

  write(path, text) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true, mode: 0o700 });
    writeFileSync(join(this.root, path), text);
  }

  read = (path) => readFileSync(join(this.root, path), "utf8");

  run = (...words) => spawnSync(SNECK, words, this.options);

  start(words, env = {}) {
    const child = spawn(SNECK, words, { ...this.options, env: { ...this.options.env, ...env } });
    this.#children.push(child);
    return child;
  }

  /** Unlike `run`, it lets this process serve meanwhile. */
  async finish(words, env) {
    const child = this.start(words, env);
    let output = "";
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text) => (output += text));
    const [status] = await once(child, "close");
    return { status, output };
  }

  async dashboard(env) {
    const { stdout } = this.start(["dashboard", "--no-open", "--port", "0"], env);
    for await (const url of createInterface({ input: stdout })) return url;
    throw new Error("the dashboard did not start");
  }

  /** Its methods are the orders of agent.js. */
  agent(name) {
    const child = fork(new URL("agent.js", import.meta.url), [SNECK, name], {
      ...this.options,
      execArgv: [],
      stdio: "ignore",
    });
    this.#children.push(child);
    const waiting = [];
    child.on("message", ({ id, result }) => waiting[id](result));
    const method =
      (order) =>
      (...values) =>
        new Promise((done) => child.send({ id: waiting.push(done) - 1, order, values }));
    return Object.fromEntries(
      ["serve", "call", "says", "uses", "runs", "asksModel"].map((order) => [order, method(order)]),
    );
  }

  async end() {
    const running = this.#children.filter(
      (child) => child.exitCode === null && child.signalCode === null,
    );
    await Promise.all(running.map((child) => child.kill() && once(child, "exit")));
    await eventually(() => !/Connections: [1-9]/.test(this.run("status").stdout));
    this.run("stop");
    rmSync(this.root, { recursive: true, maxRetries: 5 });
  }
}

export async function eventually(holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${holds}`);
  }
}
