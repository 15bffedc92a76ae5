// The team's machines and how each stands; inviting and revoking.

import { part } from "../action.js";
import { get, live, send, status } from "../api.js";
import { fill, h, reconcile } from "../dom.js";
import { filterControls } from "../filters.js";
import { clock, counted, moment, number } from "../format.js";
import { icon } from "../icons.js";
import {
  address,
  button,
  card,
  confirm,
  copyable,
  dialog,
  empty,
  facts,
  heading,
  notice,
  prose,
  select,
  toast,
} from "../parts.js";
import { isAdministrator } from "./sign-in.js";

const MOST_LISTED = 200;

/** @type {Record<MachineState, [name: string, tone: string, meaning: string]>} */
const STATES = {
  ok: ["OK", "allow", "It is in touch, and its log extends what the server has seen."],
  quiet: ["Quiet", "ask", "No contact for a day: it is off or offline, or its gate does not run."],
  cut: ["Log cut", "deny", "Its log is shorter than the server has seen it."],
  rewritten: ["Log rewritten", "deny", "Its log does not extend what the server has seen."],
  forked: ["Log forked", "deny", "Two histories go on under its key, as from a copied home."],
  left: ["Left", "calm", "It has left the team. Its records are kept."],
  revoked: ["Revoked", "calm", "It is shut out. Its records are kept."],
};

/** @type {View} */
export function machines({ params, signal }) {
  const filter = { name: params.get("name") ?? "", state: params.get("state") ?? "" };
  const [tally, rows, foot, invited] = [
    h("div", "row wrap"),
    h("ol", { class: "actions", "aria-label": "Machines" }),
    h("div", "feed-foot"),
    h("div", "stack"),
  ];
  const load = async () => {
    const wanted = JSON.stringify(filter);
    /** @type {[Machine[], Invitation[]]} */
    const [found, open] = await Promise.all([
      get("machines", { ...filter, limit: MOST_LISTED }),
      isAdministrator() ? get("invitations") : [],
    ]);
    if (wanted !== JSON.stringify(filter)) return;
    const counts = Object.entries(status.team.machines).filter(([, count]) => count > 0);
    reconcile(tally, counts, ([state, count]) =>
      stateBadge(/** @type {MachineState} */ (state), `${number(count)} · `),
    );
    const latest = status.policy_version;
    reconcile(
      rows,
      found.map((machine) => ({ machine, latest })),
      ({ machine }) => row(machine, load),
    );
    reconcile(invited, open.length ? [open] : [], (all) => invitations(all, load));
    if (found.length) fill(foot, found.length === MOST_LISTED && "Search to see the others.");
    else if (counts.length) fill(foot, empty("search", "No machine matches", "Try fewer filters."));
    else fill(foot, empty("machines", "No machine yet", "An administrator invites each one."));
  };
  const search = () => (history.replaceState(null, "", address("machines", filter)), load());
  const { words, choice } = filterControls(filter, search, signal);
  live(signal, (now) => now.team.time, load);
  const columns = ["Machine", "State", "Agents", "Policy", "Last contact"];
  return [
    heading(
      "Machines",
      "Each guards alone, takes the team's policy and sends up its log.",
      isAdministrator() && button([icon("plus"), "Invite"], () => invite(load), "primary"),
    ),
    tally,
    h(
      "section",
      { class: "card", "aria-label": "List" },
      h(
        "div",
        { class: "filters", role: "search" },
        words("name", "Search by name"),
        choice(
          "state",
          "State",
          Object.entries(STATES).map(([state, [name]]) => [state, name]),
        ),
      ),
      h(
        "div",
        { class: "action machine columns", "aria-hidden": "true" },
        columns.map((name) => h("span", "", name)),
      ),
      rows,
      foot,
    ),
    invited,
  ];
}

/** @param {MachineState} state */
function stateBadge(state, before = "") {
  return h("span", `badge ${STATES[state][1]}`, before, STATES[state][0]);
}

/**
 * Those that are installed, then the others that have acted.
 * @param {Machine} machine
 */
function agents({ installed_agents: installed, agents }) {
  const words = new Map([
    ["mcp-only", "MCP only"],
    ["unguarded", "not guarded"],
  ]);
  const all = [...new Set([...Object.keys(installed), ...agents])].map((name) => {
    const lack = words.get(installed[name]);
    return lack ? h("span", "badge ask", `${name}: ${lack}`) : h("span", "tag", name);
  });
  return h("span", "row wrap", all.length ? all : h("span", "muted", "none"));
}

/** @param {Machine} machine */
function policy({ policy_version: version, policy_unreadable, state }) {
  const name = version === null ? "None" : `Version ${version}`;
  const isBehind = `${version ?? 0}` !== status.policy_version && STATES[state][1] !== "calm";
  if (policy_unreadable) return h("span", "badge deny", `${name}: unreadable`);
  return isBehind ? h("span", "badge ask", `${name}: behind`) : h("span", "", name);
}

/**
 * @param {Machine} machine
 * @param {() => unknown} reload
 */
function row(machine, reload) {
  const { name, state, frozen, last_contact: time } = machine;
  return h(
    "li",
    "",
    h(
      "button",
      { type: "button", class: "action machine", onclick: () => open(machine, reload) },
      h("b", "clip", name),
      h("span", "row wrap", stateBadge(state), frozen && h("span", "badge flag", "Frozen")),
      agents(machine),
      h("span", "", policy(machine)),
      h("time", { class: "when", datetime: time, title: moment(time) }, clock(time)),
    ),
  );
}

/**
 * @param {Machine} machine
 * @param {() => unknown} reload
 */
function open(machine, reload) {
  const { name, state, fault } = machine;
  const revoke = async () => {
    await send("POST", "machines/revoke", { name });
    drawer.close();
    toast(`Revoked ${name}.`);
    await reload();
  };
  const about = "It gets no more policies, and sends nothing more. Its records are kept.";
  const body = h(
    "div",
    "dialog-body",
    fault && notice("deny", "warning", `${STATES[fault.kind][2]} Seen ${moment(fault.since)}.`),
    state !== fault?.kind && h("p", "", stateBadge(state), " ", STATES[state][2]),
    facts([
      ["Last contact", moment(machine.last_contact)],
      ["Joined", moment(machine.joined)],
      ["Policy", policy(machine)],
      ["sneck", machine.sneck_version ?? "unknown"],
      ["Log", counted(machine.records, "record")],
    ]),
    part("Agents", agents(machine)),
    part("Key", copyable(machine.key)),
    part("The latest cosigned checkpoint", machine.checkpoint && copyable(machine.checkpoint)),
    part("The checkpoint that did not fit", fault?.checkpoint && copyable(fault.checkpoint)),
  );
  const foot = h(
    "div",
    "dialog-foot",
    isAdministrator() &&
      state !== "revoked" &&
      button("Revoke", () => confirm(`Revoke ${name}?`, about, "Revoke it", revoke), "danger"),
    h("a", { class: "button", href: address("activity", { machine: name }) }, "Its activity"),
  );
  const drawer = dialog("drawer", name, body, foot);
}

/**
 * @param {Invitation[]} all
 * @param {() => unknown} reload
 */
function invitations(all, reload) {
  /** @param {Invitation} invitation */
  const line = ({ name, reusable, expires }) => {
    const end = () => send("POST", "invitations/end", { name }).then(reload);
    const about = "Its token stops working. Machines that have joined with it stay.";
    return h(
      "li",
      "",
      h("b", "grow", name),
      h("span", "muted", reusable ? "Any number" : "One machine", `, until ${moment(expires)}`),
      button("End", () => confirm(`End the invitation ${name}?`, about, "End it", end), "small"),
    );
  };
  return card("Open invitations", null, h("ul", "effects", all.map(line)));
}

/** @param {() => unknown} reload */
function invite(reload) {
  const [name, reusable] = [h("input", { type: "text" }), h("input", { type: "checkbox" })];
  let days = "7";
  const life = select(
    "Good for",
    [1, 7, 30, 90].map((count) => [`${count}`, `Good for ${counted(count, "day")}`]),
    days,
    (chosen) => (days = chosen),
  );
  const create = async () => {
    const wish = { name: name.value.trim(), reusable: reusable.checked, days: Number(days) };
    const { token } = await send("POST", "invitations", wish);
    fill(
      body,
      h("p", "", prose("Run this on the machine, and then `sneck setup`. It is shown only now.")),
      copyable(`sneck team join ${location.origin} --token ${token}`),
    );
    fill(foot, button("Done", () => modal.close()));
    await reload();
  };
  const body = h(
    "div",
    "dialog-body",
    h("label", "stack tight", "The machine's name", name),
    h("label", "row", reusable, "For any number of machines, such as CI runners"),
    h("div", "", life),
  );
  const foot = h("div", "dialog-foot", button("Make a token", create, "primary"));
  const modal = dialog("modal", "Invite a machine", body, foot);
  name.focus();
}
