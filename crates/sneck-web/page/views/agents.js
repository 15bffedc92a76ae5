// What is connected, guarded and granted.

import { get, live, status } from "../api.js";
import { fill, h, reconcile } from "../dom.js";
import { clock, counted, total } from "../format.js";
import { icon } from "../icons.js";
import {
  address,
  button,
  copyable,
  dialog,
  empty,
  heading,
  objections,
  pause,
  prose,
  tool,
} from "../parts.js";
import { pinButtons, pinDetail } from "../pin.js";

/** @type {Record<string, string>} */
const TONES = { pinned: "allow", changed: "ask", new: "ask", poisoned: "deny", rejected: "deny" };

/** @type {View} */
export function agents({ signal }) {
  const [agentCards, serverCards] = [h("div", "grid halved"), h("div", "grid halved")];
  const [noAgents, noServers] = [h("div", "contents"), h("div", "contents")];
  /** @type {InstalledAgent[]} */
  let installed = [];

  const load = async () => {
    /** @type {Agents} */
    const { agents, connected, tools } = await get("agents");
    const names = new Set([
      ...agents.map((it) => it.name),
      ...connected.map((it) => it.agent),
      ...installed.map((it) => it.name),
    ]);
    reconcile(
      agentCards,
      [...names].map((name) => ({
        name,
        seen: agents.find((agent) => agent.name === name),
        installed: installed.find((agent) => agent.name === name),
        doors: connected
          .filter((door) => door.agent === name)
          .map((door) => door.server ?? door.door),
      })),
      agentCard,
    );
    const servers = Map.groupBy(tools, (pin) => pin.set);
    const isConnected = (/** @type {number} */ set) => connected.some((door) => door.set === set);
    reconcile(
      serverCards,
      [...servers.values()].map((tools) => ({ tools, isConnected: isConnected(tools[0].set) })),
      serverCard,
    );
    fill(
      noAgents,
      !names.size &&
        h(
          "div",
          "card",
          empty(
            "agents",
            "No agent yet",
            "This finds the agents on this machine and guards them.",
            copyable(`${status.command} setup`),
          ),
        ),
    );
    fill(
      noServers,
      !servers.size &&
        h(
          "div",
          "card",
          empty(
            "agents",
            "No MCP server yet",
            "A server's tools are pinned when they are first listed through sneck.",
            copyable(`${status.command} serve -- COMMAND`),
          ),
        ),
    );
  };
  live(signal, (now) => [now.indexed, now.doors, now.policy_version, now.pins_version], load);
  get("doctor").then((found) => {
    installed = found.agents;
    return load();
  });
  return [
    heading("Agents and servers", "What is connected, what is guarded, and who may call what."),
    h("h2", "section", "Agents"),
    agentCards,
    noAgents,
    h("h2", "section", "MCP servers"),
    serverCards,
    noServers,
  ];
}

/** @param {boolean} isConnected */
function presence(isConnected) {
  return isConnected && h("span", "row muted", h("span", "dot allow"), "connected");
}

/** @param {{ name: string, seen?: Agents["agents"][0], installed?: InstalledAgent, doors: string[] }} agent */
function agentCard({ name, seen, installed, doors }) {
  const check = (/** @type {InstalledAgent["checks"][0]} */ { state, finding, mend }) =>
    h(
      "li",
      { ok: "allow", warn: "ask", fail: "deny" }[state],
      icon(state === "ok" ? "allow" : "warning"),
      h("div", "", prose(finding), mend && h("p", "muted", "To mend it: ", prose(mend))),
    );
  return h(
    "article",
    "card",
    h("div", "card-head", h("h3", "", installed?.title ?? name), presence(doors.length > 0)),
    h(
      "div",
      "card-body stack",
      seen
        ? h(
            "div",
            "row wrap",
            h(
              "a",
              { href: address("activity", { agent: name }) },
              counted(total(seen.counts), "action"),
            ),
            objections(seen.counts),
          )
        : h("p", "muted", "No action yet."),
      seen && h("p", "muted", `Last seen ${clock(seen.last)}`),
      doors.length > 0 &&
        h(
          "div",
          "row wrap",
          h("span", "muted", "Through"),
          [...new Set(doors)].sort().map((door) => h("span", "tag", door)),
        ),
      installed && h("ul", "checks", installed.checks.map(check)),
    ),
  );
}

/** @param {Pin} pin */
function review(pin) {
  const buttons = pinButtons(pin, () => modal.close());
  const body = h("div", "dialog-body review", pinDetail(pin));
  const modal = dialog(
    "drawer",
    tool(`${pin.server}.${pin.tool}`),
    body,
    h("div", "dialog-foot", buttons),
  );
  pause(buttons);
}

/** @param {{ tools: Pin[], isConnected: boolean }} server */
function serverCard({ tools, isConnected }) {
  const { server, identity } = tools[0];
  const row = (/** @type {Pin} */ pin) =>
    h(
      "tr",
      "",
      h(
        "th",
        { scope: "row" },
        h("a", { href: address("activity", { tool: `${server}.${pin.tool}` }) }, pin.tool),
      ),
      h(
        "td",
        "",
        h(
          "div",
          "row wrap",
          h("span", `badge ${TONES[pin.state] ?? "calm"}`, pin.state),
          pin.detail !== null &&
            button(["Review", h("span", "unseen", ` ${pin.tool}`)], () => review(pin), "small"),
        ),
      ),
      h(
        "td",
        "muted",
        pin.granted === null
          ? "unknown until an agent connects"
          : pin.granted.join(", ") || "nobody",
      ),
    );
  return h(
    "article",
    "card",
    h("div", "card-head", h("h3", "", server), presence(isConnected)),
    h("p", { class: "identity mono muted clip", title: identity }, identity),
    h(
      "table",
      "",
      h(
        "thead",
        "",
        h(
          "tr",
          "",
          ["Tool", "Pin", "Granted to"].map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h("tbody", "", tools.map(row)),
    ),
  );
}
