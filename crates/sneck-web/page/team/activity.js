// A search over the logs of all machines.

import { actionColumns, actionRow } from "../action.js";
import { get } from "../api.js";
import { fill, h, reconcile } from "../dom.js";
import { filterControls, startOf } from "../filters.js";
import { messageOf } from "../frame.js";
import { icon } from "../icons.js";
import { address, button, empty, heading, notice, prose } from "../parts.js";
import { openTeamAction } from "./action.js";

const NAMES = { machine: "Machine", agent: "Agent", tool: "Tool", rule: "Rule" };
const FILTERS = ["text", ...Object.keys(NAMES), "session", "verdict", "min_risk", "within"];

/** @type {View} */
export function activity({ params, signal }) {
  const filter = Object.fromEntries(FILTERS.map((key) => [key, params.get(key) ?? ""]));
  const [rows, foot] = [
    h("ol", { class: "actions", "aria-label": "Actions" }),
    h("div", "feed-foot"),
  ];
  /** Requests go one at a time, and one that a later search has overtaken is not sent. */
  let [latest, request] = [0, Promise.resolve()];

  /** @param {Action[]} actions */
  const show = (actions) =>
    reconcile(rows, actions, (it) => actionRow(it, () => openTeamAction(it.machine, it.seq)));
  /**
   * @param {Action[]} shown
   * @param {string} [after]
   */
  const load = (shown, after) => {
    const [own, { within, ...query }] = [++latest, filter];
    const isWanted = () => own === latest && !signal.aborted;
    fill(foot, h("p", "muted", "Searching…"));
    request = request.then(async () => {
      if (!isWanted()) return;
      try {
        const page = await get("actions", { ...query, since: startOf(within), after });
        if (!isWanted()) return;
        const all = [...shown, ...page.actions];
        show(all);
        if (page.next) fill(foot, button("Show older", () => load(all, page.next)));
        else fill(foot, !all.length && nothing(Object.values(filter).some(Boolean)));
      } catch (error) {
        if (!isWanted()) return;
        show(shown);
        fill(foot, notice("deny", "warning", prose(messageOf(error))));
      }
    });
    return request;
  };
  const search = () => {
    history.replaceState(null, "", address("activity", filter));
    return load([]);
  };
  const { words, verdict, risk, time } = filterControls(filter, search, signal);
  const exact = Object.entries(NAMES).map(([key, label]) => {
    const onchange = () => ((filter[key] = input.value.trim()), search());
    const attributes = { placeholder: label, "aria-label": label, value: filter[key], onchange };
    const input = h("input", { type: "text", ...attributes });
    return input;
  });
  const leaveSession = () => (location.hash = address("activity", { ...filter, session: "" }));

  search();
  return [
    heading("Activity", "What agents did on all machines, latest first.", button("Refresh", search)),
    h(
      "section",
      { class: "card", "aria-label": "Feed" },
      h(
        "div",
        { class: "filters", role: "search" },
        words("text", "Search any text"),
        exact,
        filter.session && button(["One session", icon("close")], leaveSession),
        verdict,
        risk,
        time,
      ),
      actionColumns("Machine and agent"),
      rows,
      foot,
    ),
  ];
}

/** @param {boolean} isFiltered */
function nothing(isFiltered) {
  return isFiltered
    ? empty("search", "No action matches", "Commands and paths are here only if payloads come up.")
    : empty("activity", "No action yet", "A machine's log arrives within seconds of joining.");
}
