// What an action or a session changed in files, and taking that back.

import { get, send, status } from "./api.js";
import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { icon } from "./icons.js";
import { button, copyable, dialog, diff, notice, pause, prose, toast } from "./parts.js";

/** The files after these start folded. */
const UNFOLDED = 10;
const REMARKS_UNFOLDED = 3;

/** @type {Record<ChangedFile["change"] | UndoStep["verb"], string>} */
const TONES = {
  created: "allow",
  modified: "flag",
  deleted: "deny",
  restore: "allow",
  merge: "flag",
  remove: "deny",
  leave: "ask",
};

/**
 * Resolves with nothing if there is nothing to say.
 * @param {Subject} subject
 * @param {(seq: number) => unknown} show is given the action of an undo, once that is done
 */
export async function changes(subject, show) {
  const path =
    "action" in subject
      ? `actions/${subject.action}`
      : `sessions/${encodeURIComponent(subject.session)}`;
  /** @type {Diff} */
  const found = await get(`${path}/diff`);
  const { files, count, withheld } = found;
  const isUnknown = withheld && (status.locked || "session" in subject);
  if (!count && !found.remarks.length && !isUnknown) return null;
  const isCut = count > files.length || files.some((it) => it.cut);
  return h(
    "div",
    "stack",
    withheld && [
      notice("flag", "lock", `${withheld} In a terminal, run:`),
      [found.diff_command, found.undo_command].map(copyable),
    ],
    !withheld &&
      count > 0 &&
      h(
        "div",
        "row spread",
        h("b", "", `${counted(count, "path")} changed`),
        button([icon("undo"), "Undo…"], () => offerUndo(subject, show)),
      ),
    remarked(found.remarks),
    files.map(file),
    count > files.length && h("p", "muted", `And ${number(count - files.length)} more.`),
    isCut && h("p", "muted", prose(`\`${found.diff_command}\` prints the whole patch.`)),
  );
}

/** @param {string[]} remarks */
function remarked(remarks) {
  const shown = remarks.map((text) => notice("ask", "warning", text));
  const rest = shown.splice(REMARKS_UNFOLDED);
  const more = h("summary", "", counted(rest.length, "more warning"));
  return [shown, rest.length > 0 && h("details", "", more, h("div", "stack", rest))];
}

/**
 * @param {ChangedFile} changed
 * @param {number} at
 */
function file({ path, change, lines, patch, cut }, at) {
  const head = [
    h("span", `badge ${TONES[change]}`, change),
    h("span", "mono", path),
    lines && h("span", "muted nowrap", `+${number(lines[0])} −${number(lines[1])}`),
  ];
  if (!patch && !cut) return h("div", "row", head);
  return h(
    "details",
    { class: "file", open: at < UNFOLDED },
    h("summary", "", head),
    patch && diff(patch.replace(/\n$/, ""), `Diff of ${path}`),
    cut && h("p", "muted", cut),
  );
}

/** @param {UndoStep[]} steps */
function listed(steps) {
  const step = (/** @type {UndoStep} */ { verb, path, why }) =>
    h(
      "li",
      "",
      h("span", `badge ${TONES[verb]}`, verb),
      h("span", "mono grow", path),
      h("span", "muted", verb === "merge" ? "later edits stay" : why),
    );
  return h("ul", { class: "effects undo-steps", tabindex: 0 }, steps.map(step));
}

/**
 * @param {Subject} subject
 * @param {(seq: number) => unknown} show
 */
async function offerUndo(subject, show) {
  /** @type {UndoPlan} */
  const { steps, count, remarks, confirmation } = await send("POST", "undo/plan", subject);
  const undo = async () => {
    confirm.disabled = true;
    /** @type {UndoResult} */
    const { seq, paths, failures } = await send("POST", "undo", { subject, confirmation }).catch(
      async (error) => {
        // The confirmation is spent, so the person needs the steps as they are now.
        modal.close();
        await offerUndo(subject, show);
        throw error;
      },
    );
    await show(seq);
    if (!failures.length) return toast(`Done: ${counted(paths, "path")}.`);
    dialog("modal", "Partly done", h("div", "dialog-body", listed(failures)));
  };
  const confirm = button("Undo these changes", undo, "primary");
  pause([confirm]);
  const about = confirmation
    ? "What is there now is saved first, so this can be undone too."
    : "There is nothing to take back.";
  const modal = dialog(
    "modal",
    "action" in subject ? `Undo action ${subject.action}` : "Undo this session",
    h(
      "div",
      "dialog-body",
      h("p", "", about),
      count > 0 && listed(steps),
      count > steps.length && h("p", "muted", `And ${number(count - steps.length)} more.`),
      remarks.length > 0 && h("div", "stack", remarked(remarks)),
    ),
    h(
      "div",
      "dialog-foot",
      button("Cancel", () => modal.close()),
      confirmation && confirm,
    ),
  );
}
