// Whether the record can be trusted, and how it is kept.

import { get, live, send, status } from "../api.js";
import { fill, h, reconcile } from "../dom.js";
import { bytes, moment, number } from "../format.js";
import { icon } from "../icons.js";
import { button, card, copyable, facts, heading, prose } from "../parts.js";

/** @type {Record<string, [tone: string, title: string]>} */
const RESULTS = {
  verified: ["allow", "The log is whole and signed"],
  incomplete: ["ask", "The end of the log is not signed"],
  failed: ["deny", "The log was tampered with or damaged"],
};

/** @type {View} */
export function log({ signal }) {
  const [result, about] = [
    h("div", { class: "contents", role: "status" }),
    h("div", "grid halved"),
  ];
  /** @type {(tone: string, title: string, ...lines: Child[]) => void} */
  const show = (tone, title, ...lines) => {
    const emblem = h(
      "span",
      `emblem ${tone}`,
      icon(tone === "deny" || tone === "ask" ? "warning" : "log"),
    );
    fill(result, emblem, h("div", "grow stack tight", h("h2", "", title), lines));
  };
  const showLatest = () => {
    if (!status.verification) {
      const how =
        "Verifying reads every record from the database, and holds it to the signed checkpoint.";
      return show("calm", "Not verified yet", h("p", "muted", how));
    }
    const { state, lines, time } = status.verification;
    show(
      ...RESULTS[state],
      lines.map((line, at) => h("p", at ? "muted" : "mono", line)),
      h("p", "muted", `Checked ${moment(time)}.`),
    );
  };
  const verify = () => {
    show("calm", "Verifying…", h("p", "muted", "Every record is being hashed again."));
    return send("POST", "verify").catch((error) => (showLatest(), Promise.reject(error)));
  };
  live(signal, (now) => now.verification, showLatest);
  live(
    signal,
    (now) => now.records,
    async () => reconcile(about, cards(await get("log")), (card) => card.build()),
  );
  return [
    heading("Log", "Every action is recorded before it goes ahead, in a signed Merkle tree."),
    h(
      "section",
      { class: "card verify", "aria-label": "Verification" },
      result,
      button("Verify the log", verify, "primary"),
    ),
    about,
  ];
}

/**
 * Each card with what it shows, so that it is rebuilt only when that changes.
 * @param {Log} log
 */
function cards(log) {
  /** @type {(title: string, state: Child, advice: string, command: string) => Child} */
  const setting = (title, state, advice, command) =>
    h(
      "div",
      "stack tight",
      h("div", "row spread", h("h3", "", title), state),
      h("p", "muted", prose(advice)),
      copyable(`${status.command} ${command}`),
    );
  const state = (/** @type {boolean} */ isOn, /** @type {string} */ text) =>
    h("span", `badge ${isOn ? "allow" : "calm"}`, text);
  const evidence = () =>
    card(
      "Evidence",
      null,
      h(
        "div",
        "stack roomy",
        facts([
          ["Records", number(log.records)],
          ["Size", bytes(log.bytes)],
        ]),
        h("div", "stack tight", h("h3", "", "Database"), h("p", "mono muted", log.path)),
        h(
          "div",
          "stack tight",
          h("h3", "", "Public key"),
          h("p", "muted", "With it, anyone can verify an export or a proof."),
          copyable(log.public_key),
        ),
        h(
          "div",
          "stack tight",
          h("h3", "", "Latest checkpoint"),
          h(
            "p",
            "muted",
            prose(
              "Keep one elsewhere. `sneck verify --since` then shows a rewrite even by whoever holds the key.",
            ),
          ),
          copyable(log.checkpoint),
        ),
      ),
    );
  const upkeep = () =>
    card(
      "Upkeep",
      null,
      h(
        "div",
        "stack roomy",
        setting(
          "Encryption at rest",
          state(log.encrypted, log.encrypted ? "on" : "off"),
          "Writing needs no passphrase, and reading does.",
          log.encrypted ? "encryption passphrase" : "encryption on",
        ),
        setting(
          "Retention",
          state(log.retention !== null, log.retention ?? "for ever"),
          "Older payloads are pruned, and the log still verifies.",
          `retention ${log.retention ? "off" : "30d"}`,
        ),
        setting(
          "Backup",
          null,
          "A consistent copy, also while agents are at work.",
          "backup --out sneck-backup.db",
        ),
        setting(
          "OpenTelemetry",
          null,
          "Gather many machines, or feed a SIEM.",
          "otlp --follow --endpoint http://localhost:4318",
        ),
      ),
    );
  return [
    { shows: [log.checkpoint, log.records], build: evidence },
    { shows: [log.encrypted, log.retention], build: upkeep },
  ];
}
