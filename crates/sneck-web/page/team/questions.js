// The questions that people were asked most: where a rule would spare them the most.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { PERIODS, startOf } from "../filters.js";
import { clock, number } from "../format.js";
import { address, empty, heading, select, tool } from "../parts.js";

/** @type {View} */
export function questions({ params }) {
  const within = params.get("within") ?? "10080";
  const card = h("section", { class: "card", "aria-label": "Questions" });
  /** @param {Question} question */
  const row = ({ rule, tool: name, asked, machines, last_asked }) => {
    const href = address("activity", { verdict: "ask", rule: rule ?? "", tool: name ?? "", within });
    return h(
      "tr",
      "",
      h(
        "th",
        { scope: "row" },
        h("a", { class: "row wrap", href }, h("span", "tag", rule), tool(name ?? "")),
      ),
      [number(asked), number(machines), clock(last_asked)].map((text) => h("td", "nowrap", text)),
    );
  };
  /** @param {Question[]} found */
  const table = (found) => {
    const names = ["Rule and tool", "Asked", "Machines", "Last"];
    const head = names.map((name) => h("th", { scope: "col" }, name));
    return h("table", "", h("thead", "", h("tr", "", head)), h("tbody", "", found.map(row)));
  };
  const none = empty("questions", "Nobody was asked", "No action in this time waited for a person.");
  get("questions", { since: startOf(within) }).then((found) =>
    fill(card, found.length ? table(found) : none),
  );
  const period = select("Time", PERIODS, within, (chosen) => {
    location.hash = address("questions", { within: chosen });
  });
  return [
    heading("Questions", "What people were asked most. A rule can settle it for all.", period),
    card,
  ];
}
