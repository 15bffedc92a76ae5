// The live feed of all doors.

import { actionColumns, actionRow, openAction } from "../action.js";
import { get, live, status } from "../api.js";
import { recentActivity, sparkline } from "../charts.js";
import { fill, h, reconcile } from "../dom.js";
import { Feed } from "../feed.js";
import { filterControls, startOf } from "../filters.js";
import { VERDICT_NAMES, VERDICTS, counted, number } from "../format.js";
import { icon } from "../icons.js";
import { address, button, copyable, empty, heading, notice, tool } from "../parts.js";

const FILTERS = ["q", "agent", "server", "tool", "verdict", "effect", "min_risk", "within"];
const EFFECTS = ["read", "write", "delete", "exec", "send", "spend", "unknown"];

/** @type {View} */
export function activity({ params, signal }) {
  const filter = Object.fromEntries(FILTERS.map((key) => [key, params.get(key) ?? ""]));
  const [rows, foot] = [
    h("ol", { class: "actions", "aria-label": "Actions" }),
    h("div", "feed-foot"),
  ];
  const older = button("Show older", () => feed.loadOlder());
  /** @type {Feed} */
  let feed;
  let isPaused = false;

  const show = () => {
    reconcile(rows, feed.actions, (action) => actionRow(action, () => openAction(action.seq)));
    if (feed.isSearching) fill(foot, h("p", "muted", "Searching further back…"));
    else if (feed.next !== null) foot.contains(older) || fill(foot, older);
    else fill(foot, !feed.actions.length && nothing(Object.values(filter).some(Boolean)));
  };
  const search = () => {
    const { within, ...query } = filter;
    history.replaceState(null, "", address("activity", filter));
    feed?.drop();
    feed = new Feed({ ...query, since: startOf(within) }, show);
    feed.loadOlder();
  };
  const pause = button([h("span", "dot allow"), "Live"], () => {
    isPaused = !isPaused;
    fill(pause, h("span", `dot ${isPaused ? "calm" : "allow"}`), isPaused ? "Paused" : "Live");
    return isPaused || feed.refresh();
  });
  pause.title = "Pause or follow the feed";

  search();
  signal.addEventListener("abort", () => feed.drop());
  live(
    signal,
    (now) => [now.records, now.held],
    () => isPaused || feed.refresh(),
  );
  return [
    heading("Activity", "What your agents do, at every door, as it happens.", pause),
    needsYou(signal),
    tiles(signal),
    h(
      "section",
      { class: "card", "aria-label": "Feed" },
      filterBar(filter, search, signal),
      actionColumns("Agent"),
      rows,
      foot,
    ),
  ];
}

/** @param {boolean} isFiltered */
function nothing(isFiltered) {
  return isFiltered
    ? empty(
        "search",
        "No action matches",
        "Try fewer words or a longer time.",
        h("a", { class: "button", href: address("activity") }, "Clear the filters"),
      )
    : empty(
        "activity",
        "No action yet",
        "Put sneck in front of your agents, then give one a task. Each action appears here at once.",
        copyable(`${status.command} setup`),
      );
}

/** @param {AbortSignal} signal */
function needsYou(signal) {
  const element = h("div", "contents");
  live(
    signal,
    (now) => [now.approvals.length, now.pins_waiting],
    () => {
      const [actions, tools] = [status.approvals.length, status.pins_waiting];
      const what = [actions && counted(actions, "action"), tools && counted(tools, "tool")]
        .filter(Boolean)
        .join(" and ");
      const review = h(
        "a",
        { class: "button small", href: address("approvals") },
        "Review",
        icon("arrow"),
      );
      fill(
        element,
        what &&
          notice(
            "ask",
            "approvals",
            [h("b", "", what), actions + tools === 1 ? " waits" : " wait", " for your answer."],
            review,
          ),
      );
    },
  );
  return element;
}

/** @param {AbortSignal} signal */
function tiles(signal) {
  const element = h("div", "tiles");
  live(
    signal,
    (now) => now.indexed,
    async () => {
      const { total, data } = await recentActivity(24, 3600);
      const each = VERDICTS.map((verdict, at) => ({
        verdict,
        count: total[verdict],
        data: data.map(({ label, slices }) => ({ label, slices: [slices[at]] })),
      }));
      reconcile(element, each, ({ verdict, count, data }) =>
        h(
          "a",
          { class: `tile ${verdict}`, href: address("activity", { verdict, within: "1440" }) },
          h("span", "tile-name", icon(verdict), VERDICT_NAMES[verdict], h("span", "muted", "24 h")),
          h("span", "figure", number(count)),
          sparkline(data),
        ),
      );
    },
  );
  return element;
}

/**
 * @param {Record<string, string>} filter
 * @param {() => void} search
 * @param {AbortSignal} signal
 */
function filterBar(filter, search, signal) {
  const { words, choice, verdict, risk, time } = filterControls(filter, search, signal);
  /** @type {(names: string[], chosen: string) => [string, string][]} */
  const named = (names, chosen) =>
    [...new Set([...names, chosen])].filter(Boolean).map((name) => [name, name]);

  const names = h("div", "contents");
  live(
    signal,
    (now) => now.indexed,
    async () => {
      const { agents, servers } = await get("names");
      const lists = [
        { key: "agent", label: "Agent", all: agents },
        { key: "server", label: "Server", all: servers },
      ];
      reconcile(names, lists, ({ key, label, all }) => choice(key, label, named(all, filter[key])));
    },
  );
  return h(
    "div",
    { class: "filters", role: "search" },
    words("q", "Search commands, paths, arguments"),
    filter.tool &&
      h(
        "a",
        { class: "button", href: address("activity", { ...filter, tool: "" }) },
        tool(filter.tool),
        icon("close"),
      ),
    names,
    verdict,
    choice("effect", "Effect", named(EFFECTS, "")),
    risk,
    time,
  );
}
