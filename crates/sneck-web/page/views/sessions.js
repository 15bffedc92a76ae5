// A session as a timeline: each request, what was done for it, and where its data went.

import { openAction, summary } from "../action.js";
import { get, live, status } from "../api.js";
import { changes } from "../changes.js";
import { fill, h, reconcile, svg } from "../dom.js";
import { Feed } from "../feed.js";
import { clock, counted, fate, moment, total } from "../format.js";
import { icon } from "../icons.js";
import {
  address,
  badge,
  button,
  copyable,
  empty,
  heading,
  objections,
  prose,
  segments,
  tool,
} from "../parts.js";

const STEPS_A_PAGE = 200;
const LANES = 4;

/** @type {View} */
export function sessions({ params, signal }) {
  const [list, more, detail] = [h("ol", "sessions"), h("div", "feed-foot"), h("div", "contents")];
  const layout = h(
    "div",
    "master",
    h("section", { class: "card", "aria-label": "Sessions" }, list, more),
    detail,
  );
  const whole = h("div", "contents");
  let [chosen, pages, shown] = [params.get("id") ?? "", 1, new AbortController()];

  const mark = () => {
    for (const it of list.querySelectorAll("button"))
      it.ariaCurrent = it.dataset.id === chosen ? "true" : null;
  };
  const choose = (/** @type {string} */ id) => {
    shown.abort();
    [chosen, shown] = [id, new AbortController()];
    history.replaceState(null, "", address("sessions", { id }));
    fill(detail, timeline(id, AbortSignal.any([signal, shown.signal])));
    mark();
  };
  const load = async () => {
    /** @type {Session[]} */
    const all = [];
    let next;
    for (let page = 0; page < pages && next !== null; page++) {
      const found = await get("sessions", { before: next });
      all.push(...found.sessions);
      next = found.next;
    }
    if (signal.aborted) return;
    reconcile(list, all, (session) => listed(session, choose));
    fill(more, next !== null && button("Show older", () => (pages++, load())));
    const advice =
      "A session is one conversation of one agent, across its shell, its own tools and its MCP servers.";
    if (!all.length)
      fill(
        whole,
        h(
          "div",
          "card",
          empty("sessions", "No session yet", advice, copyable(`${status.command} setup`)),
        ),
      );
    else if (!whole.contains(layout)) {
      fill(whole, layout);
      choose(chosen || all[0].id);
    }
    mark();
  };
  live(signal, (now) => now.indexed, load);
  return [
    heading("Sessions", "Each request, what was done for it, and where its data tried to go."),
    whole,
  ];
}

/**
 * @param {Session} session
 * @param {(id: string) => void} choose
 */
function listed({ id, agent, last, prompt, counts }, choose) {
  return h(
    "li",
    "",
    h(
      "button",
      { type: "button", "data-id": id, onclick: () => choose(id) },
      h("span", "row spread", h("b", "clip", agent), h("span", "muted", clock(last))),
      h("span", `clip ${prompt ? "" : "muted"}`, prompt ?? `Session ${id}`),
      h(
        "span",
        "row wrap",
        h("span", "muted", counted(total(counts), "action")),
        objections(counts),
      ),
    ),
  );
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
function timeline(id, signal) {
  const [title, earlier, steps] = [h("div", "card-head"), h("div", "feed-foot"), h("ol", "steps")];
  const arrows = svg("svg", { class: "arrows", "aria-hidden": "true" });
  const ordered = h("div", "contents", earlier, h("div", "timeline", arrows, steps));
  const body = h("div", "contents", ordered);
  const compare = async () => {
    const changed = h("div", "card-body", h("p", "muted", "Comparing…"));
    fill(body, changed);
    const found = await changes({ session: id }, openAction);
    fill(changed, found ?? h("p", "muted", "No file was changed."));
  };
  /** @type {[string, string][]} */
  const views = [
    ["timeline", "Timeline"],
    ["changes", "Changes"],
  ];
  const tabs = segments("Show", views, "timeline", (view) =>
    view === "changes" ? compare() : fill(body, ordered),
  );
  const feed = new Feed({ session: id }, () => {
    const actions = feed.actions.toReversed();
    const sources = new Set(actions.flatMap((action) => flowsInto(action).map(({ from }) => from)));
    const items = actions.map((action, at) => ({
      action,
      isSource: sources.has(action.seq),
      intent:
        actions[at - 1]?.intent === action.intent ? null : { prompt: feed.prompts[action.intent] },
    }));
    reconcile(steps, items, step);
    const halted = status.halted_sessions.includes(id) && h("span", "badge ask", "halted");
    fill(
      title,
      h("h2", "", actions[0]?.agent ?? "No such session", h("span", "muted plain mono", `  ${id}`)),
      halted,
      actions[0] && h("span", "muted", moment(actions[0].time)),
    );
    fill(earlier, feed.next !== null && button("Show earlier", () => feed.loadOlder(STEPS_A_PAGE)));
    redraw();
  });
  const redraw = () => drawArrows(arrows, steps, feed.actions.flatMap(flowsInto));
  const observer = new ResizeObserver(redraw);
  observer.observe(steps);
  signal.addEventListener("abort", () => (observer.disconnect(), feed.drop()));
  feed.loadOlder(STEPS_A_PAGE).then(() =>
    live(
      signal,
      (now) => [now.records, now.held, now.halted_sessions],
      () => feed.refresh(),
    ),
  );
  return h(
    "section",
    { class: "card", "aria-label": "Timeline" },
    title,
    h("div", "card-body row", tabs),
    body,
  );
}

/** @param {Action} action */
function flowsInto({ seq, verdict, findings }) {
  const sources = new Set(findings.flatMap((finding) => finding.evidence));
  return [...sources].map((from) => ({ from, to: seq, verdict }));
}

/** @param {{ action: Action, isSource: boolean, intent: { prompt: string | null } | null }} item */
function step({ action, isSource, intent }) {
  const { seq, verdict, findings } = action;
  const finding = findings.find((it) => it.name === action.rule) ?? findings[0];
  return h(
    "li",
    "",
    intent &&
      h(
        "div",
        `intent ${intent.prompt ? "" : "muted"}`,
        icon("prompt"),
        h("p", "", intent.prompt ?? "A run of actions with no prompt on record"),
      ),
    h(
      "button",
      { type: "button", class: `step ${verdict}`, "data-seq": seq, onclick: () => openAction(seq) },
      h("span", `dot ${verdict}`),
      h("span", "what", tool(action.tool), summary(action)),
      h(
        "span",
        "row",
        isSource && h("span", "badge flag", "data came in"),
        verdict !== "allow" && badge(verdict),
        verdict === "ask" && h("span", "muted fate", fate(action)),
        h("span", "when", clock(action.time)),
      ),
      finding && h("span", "why", prose(finding.reason)),
    ),
  );
}

/**
 * An arrow from before the loaded steps comes in from the top.
 * @param {SVGElement} canvas
 * @param {HTMLElement} steps
 * @param {ReturnType<typeof flowsInto>} flows
 */
function drawArrows(canvas, steps, flows) {
  const origin = canvas.getBoundingClientRect();
  const place = (/** @type {number} */ seq) => {
    const dot = steps.querySelector(`[data-seq="${seq}"] .dot`)?.getBoundingClientRect();
    return dot && { x: dot.left - origin.left - 5, y: dot.top + dot.height / 2 - origin.top };
  };
  fill(
    canvas,
    flows.toReversed().map(({ from, to, verdict }, at) => {
      const [start, end] = [place(from), place(to)];
      if (!end) return null;
      const lane = end.x * (0.5 - 0.12 * (at % LANES));
      const head = start ? `M${start.x} ${start.y}H${lane + 8}q-8 0-8 8` : `M${lane} 0`;
      return svg("path", {
        class: verdict,
        "data-from": from,
        "data-to": to,
        d: `${head}V${end.y - 8}q0 8 8 8H${end.x}m-5-4.500l5 4.500l-5 4.500`,
      });
    }),
  );
}
