// One action: its line in a list, and all that is on record about it.

import { get, live, status } from "./api.js";
import { changes } from "./changes.js";
import { fill, h } from "./dom.js";
import { clock, counted, duration, fate, moment } from "./format.js";
import { icon } from "./icons.js";
import { json } from "./json.js";
import {
  address,
  badge,
  button,
  closeDialogs,
  copyable,
  dialog,
  facts,
  notice,
  prose,
  risk,
  tool,
} from "./parts.js";
import { makeRule } from "./rule.js";

/** @type {Record<WholeAction["payload"], string>} */
const PAYLOADS = {
  intact: "Its arguments, effects and reason match the hash in its record.",
  changed: "Its arguments or effects do not match its record: the log was tampered with.",
  encrypted: "Its payload is encrypted. Start `sneck dashboard` with the passphrase to read it.",
  pruned: "Its payload was pruned. The signed record remains.",
};

/** @param {Action} action */
export function summary(action) {
  return action.summary === null
    ? h("span", "summary muted", action.machine ? "" : "encrypted or pruned")
    : h("span", "summary mono", action.summary.replace(/\s*\n\s*/g, " ↵ "));
}

/** @param {string} who the heading of the third column */
export function actionColumns(who) {
  const names = ["Time", "Verdict", who, "Action", "Rule or effect", "Risk", "Outcome"];
  return h(
    "div",
    { class: "action columns", "aria-hidden": "true" },
    names.map((name) => h("span", "", name)),
  );
}

/**
 * @param {Action} action
 * @param {() => unknown} open
 */
export function actionRow(action, open) {
  const { seq, verdict, time } = action;
  const outcome =
    action.outcome === "ok" && verdict !== "ask" && action.duration_ms !== null && !action.observed
      ? duration(action.duration_ms)
      : fate(action);
  const surprise = action.findings.find((it) => it.name === "unexpected-change")?.name;
  const cells = [
    h("time", { class: "when", datetime: time, title: moment(time) }, clock(time)),
    h("span", "verdict", badge(verdict)),
    action.machine
      ? h("span", "agent", h("span", "clip", action.machine), h("span", "muted clip", action.agent))
      : h("span", "agent clip", action.agent),
    h("span", "what", tool(action.tool), summary(action)),
    h(
      "span",
      "rule",
      verdict === "allow" && !surprise
        ? h("span", "muted clip", action.effects.join(", "))
        : h("span", "tag clip", surprise ?? action.rule),
    ),
    risk(action.risk),
    h("span", "outcome muted", outcome),
  ];
  return h(
    "li",
    { "data-seq": seq },
    h("button", { type: "button", class: "action", onclick: open }, cells),
  );
}

/** @param {number} seq */
export async function openAction(seq) {
  /** @type {WholeAction} */
  const whole = await get(`actions/${seq}`);
  const { action } = whole;
  const session = address("sessions", { id: action.session });
  const [changed, outcome] = [h("div", "contents"), h("span")];
  const answered = h("p", "muted", whole.answered);
  const body = h(
    "div",
    "dialog-body",
    whole.payload !== "intact" &&
      notice(whole.payload === "changed" ? "deny" : "flag", "lock", prose(PAYLOADS[whole.payload])),
    decision(whole, openAction),
    facts([
      ["Agent", action.agent],
      ["When", moment(action.time)],
      ["Outcome", [outcome, answered]],
      [
        "Session",
        action.session ? h("a", { href: session, onclick: closeDialogs }, action.session) : "none",
      ],
      ["Door", action.door],
    ]),
    changed,
    contents(whole),
    part("Proof", proof(whole)),
  );
  const approvals = h(
    "a",
    { class: "button", href: address("approvals"), onclick: closeDialogs },
    "Go to approvals",
  );
  const waiting = h("span", "contents");
  const foot = h(
    "div",
    "dialog-foot",
    waiting,
    button([icon("plus"), "Make a rule from this"], () => makeRule(whole), "primary"),
  );
  closeDialogs();
  const title = [tool(action.tool), h("span", "muted", ` #${seq}`)];
  const open = new AbortController();
  dialog("drawer", title, body, action.door !== "control" && foot).onclose = () => open.abort();
  const show = (/** @type {Action} */ now) => {
    const isWaiting = status.held.includes(seq);
    fill(
      outcome,
      fate({ ...now, isWaiting }),
      now.duration_ms !== null && `, in ${duration(now.duration_ms)}`,
    );
    fill(waiting, isWaiting && approvals);
  };
  show(action);
  let { answer } = action;
  if (action.verdict === "ask" || action.outcome === "unknown") {
    live(
      open.signal,
      (now) => [now.records, now.held],
      async () => {
        const [now] = (await get("actions", { before: seq + 1, limit: 1 })).actions;
        const isNews = JSON.stringify(now.answer) !== JSON.stringify(answer);
        show(now);
        answer = now.answer;
        if (isNews) fill(answered, (await get(`actions/${seq}`)).answered);
      },
    );
  }
  if (action.door === "router") return;
  if (action.changed) {
    fill(
      changed,
      part("Changes", h("p", "muted", `Comparing ${counted(action.changed, "path")}…`)),
    );
  }
  changes({ action: seq }, openAction).then((found) => fill(changed, part("Changes", found)));
}

/**
 * What the payload holds.
 * @param {WholeAction} whole
 */
export function contents(whole) {
  const { action } = whole;
  return [
    part("Model call", action.door === "router" && h("p", "", action.summary)),
    part("Asked for", whole.prompt && h("blockquote", "", whole.prompt)),
    part("Effects", whole.effects.length > 0 && h("ul", "effects", whole.effects.map(effect))),
    whole.cut &&
      cutShort("Its arguments or effects were too long for the log, which has only their start."),
    part("Arguments", whole.arguments && json(whole.arguments, "Arguments")),
    part(
      whole.result_cut ? "Result, cut short" : "Result",
      whole.result && [
        whole.result_cut && cutShort("The agent got all of it. The log has only its start."),
        json(whole.result, "Result"),
      ],
    ),
    part("Risk", riskFactors(whole)),
  ];
}

/**
 * @param {string} title
 * @param {Child} content
 */
export function part(title, content) {
  return content && h("section", "part", h("h3", "", title), content);
}

/** @param {string} text */
const cutShort = (text) => notice("flag", "warning", text);

/**
 * @param {WholeAction} whole
 * @param {(seq: number) => unknown} open shows an action that a finding points to
 */
export function decision({ action, reason }, open) {
  const finding = (/** @type {Finding} */ { name, reason: why, evidence }) =>
    h(
      "div",
      "finding",
      name !== action.rule && h("p", "", h("span", "tag", name), " ", prose(why)),
      evidence.map((seq) =>
        button([`Data from action ${seq}`, icon("arrow")], () => open(seq), "small"),
      ),
    );
  return h(
    "div",
    `decision ${action.verdict}`,
    h("div", "row", badge(action.verdict), h("span", "muted", "by"), h("span", "tag", action.rule)),
    reason && h("p", "reason", prose(reason)),
    action.observed && h("p", "muted", "The policy only observes, so the action ran."),
    action.findings.map(finding),
  );
}

/** @param {Effect} effect */
function effect({ kind, remote, tags = [], command = [], ...it }) {
  const target =
    it.path ?? it.host ?? it.recipient ?? it.sql ?? it.amount ?? it.unresolved ?? command.join(" ");
  return h(
    "li",
    "",
    h("span", "kind", kind),
    h("span", "mono grow", target || "no named target", remote && ` on ${remote.place}`),
    tags.map((tag) => h("span", "tag", tag)),
  );
}

/** @param {WholeAction} whole */
function riskFactors({ action, risk_factors }) {
  const factors = risk_factors.map(({ name, points }) =>
    h("li", "", h("span", "grow", name), h("span", "muted", `+${points}`)),
  );
  return h(
    "ul",
    "effects",
    factors,
    h("li", "", h("b", "grow", "Score, out of 100"), risk(action.risk)),
  );
}

/** @param {WholeAction} whole */
function proof({ action, leaf, payload }) {
  const outcome = h("div", "stack");
  const prove = async () => {
    const { proof } = await get(`actions/${action.seq}/proof`);
    const how =
      "This record is under the signed checkpoint. Anyone can check the proof with `sneck verify --file`.";
    fill(outcome, notice("allow", "log", prose(how)), copyable(proof));
  };
  return h(
    "div",
    "stack",
    payload === "intact" && h("p", "muted", PAYLOADS.intact),
    action.recovered && h("p", "muted", "It was found unsigned after a crash, and signed then."),
    h("details", "", h("summary", "", "The signed record"), json(leaf, "The signed record")),
    fill(outcome, h("div", "", button([icon("log"), "Prove it is in the log"], prove))),
  );
}
