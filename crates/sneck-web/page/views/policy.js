// The policy editor: mistakes as you type, and which past decisions a draft would change.

import { openAction, summary } from "../action.js";
import { get, live, send, status } from "../api.js";
import { fill, h } from "../dom.js";
import { Editor, coloured } from "../editor.js";
import { counted, number } from "../format.js";
import { icon } from "../icons.js";
import {
  badge,
  button,
  card,
  confirm,
  heading,
  notice,
  prose,
  select,
  toast,
  tool,
} from "../parts.js";

const TYPING_PAUSE_MS = 250;

const STARTER = `# sneck's defaults hold with no rule at all. Rules here add to them.
version: 1
rules:
  # - { name: no-payroll, verdict: deny, paths: [/srv/payroll] }
  # - { name: our-deploy, verdict: allow, commands: ["./deploy.sh staging"] }
`;

/** @type {{ file: PolicyFile, text: string } | undefined} outlives the view, so that no edit is lost */
let draft;
/** @type {(() => void) | undefined} */
let showDraft;

/**
 * A text area knows only line feeds. The file's own line ends and byte order mark return on saving.
 * @param {PolicyFile} file
 */
const editable = ({ text }) => text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n") || STARTER;

/** @param {NonNullable<typeof draft>} draft */
function storable({ file, text }) {
  return (
    (/^\ufeff/.exec(file.text)?.[0] ?? "") +
    (file.text.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text)
  );
}

const isEdited = () => draft !== undefined && draft.text !== editable(draft.file);

async function readFile() {
  /** @type {PolicyFile} */
  const file = await get("policy");
  return { file, text: editable(file) };
}

/** @param {object} rule */
export async function addToDraft(rule) {
  const base = draft && isEdited() ? draft : await readFile();
  draft = { ...base, text: (await send("POST", "policy/rule", { text: base.text, rule })).text };
  showDraft?.();
}

addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());

/** @type {View} */
export const policy = ({ signal }) =>
  policyEditor(signal, {
    about: "One rule holds at every door. Try it against the past before you save.",
    state: (file) => (file?.text ? "Saved" : "No file yet"),
    saver: (save) => button("Save", save, "primary"),
    saved: "Saved. The policy is in force.",
    open: (action) => openAction(action.seq),
  });

/**
 * @param {AbortSignal} signal
 * @param {PolicyOwner} owner
 */
export function policyEditor(signal, owner) {
  let actions = owner.depths?.[0];
  const [path, state, conflict, mistakes, impact, defaults] = [
    h("span", "mono muted clip"),
    h("span", "muted nowrap"),
    h("div", "contents"),
    h("div", { class: "stack", role: "status" }),
    h("div", "stack"),
    h("div"),
  ];
  let [timer, isSaving, previewing] = [0, false, Promise.resolve()];
  const editor = new Editor("The policy", () => {
    if (draft) draft.text = editor.text;
    showState();
    clearTimeout(timer);
    timer = setTimeout(check, TYPING_PAUSE_MS);
  });

  const showState = () => {
    fill(state, isEdited() ? "Unsaved changes" : owner.state(draft?.file));
    saver.disabled = reverter.disabled = !isEdited();
  };
  const check = async () => {
    const { text } = editor;
    const found = await send("POST", "policy/check", { text });
    if (text !== editor.text) return;
    editor.mark(found.mistakes);
    fill(mistakes, findings(found, editor));
    if (found.mistakes.length)
      return void fill(impact, h("p", "muted", "Mend the mistakes to see this."));
    // One at a time, so that slow previews leave connections free for a freeze.
    const preview = previewing.then(async () => {
      if (text !== editor.text) return;
      const found = await send("POST", "policy/preview", { text, actions });
      if (text === editor.text) fill(impact, changes(found, owner));
    });
    previewing = preview.catch(() => {});
    await preview;
  };
  showDraft = () => {
    if (!draft) return;
    editor.text = draft.text;
    fill(path, draft.file.path);
    fill(
      defaults,
      h(
        "pre",
        { class: "code", tabindex: 0, role: "group", "aria-label": "The defaults" },
        draft.file.defaults.split("\n").map((line) => [coloured(line), "\n"]),
      ),
    );
    showState();
    check();
  };
  const revert = async () => {
    draft = await readFile();
    fill(conflict);
    showDraft?.();
  };
  /** @param {string} [replaces] */
  const save = async (replaces) => {
    if (!draft || isSaving) return;
    const [saved, text] = [draft, storable(draft)];
    isSaving = true;
    try {
      const { version } = await send("PUT", "policy", {
        text,
        replaces: replaces ?? saved.file.version,
      });
      saved.file = { ...saved.file, text, version };
    } finally {
      isSaving = false;
    }
    fill(conflict);
    showState();
    toast(owner.saved);
    check();
  };
  const discard = () =>
    confirm("Discard your changes?", "They have not been saved anywhere.", "Discard", revert);
  const [saver, reverter] = [owner.saver(save), button("Revert", discard)];
  const depth =
    owner.depths &&
    select(
      "How far back",
      owner.depths.map((count) => [`${count}`, `Last ${number(count)}`]),
      "",
      (count) => ((actions = Number(count)), check()),
    );

  const noticeOtherEdit = async () => {
    const { file } = await readFile();
    if (isSaving || file.version === draft?.file.version) return void fill(conflict);
    if (!isEdited()) {
      if (draft && editor.text) toast("The file was changed elsewhere, and is shown as it is now.");
      return revert();
    }
    check();
    fill(
      conflict,
      notice(
        "ask",
        "warning",
        "The file was changed elsewhere while you were editing it.",
        button("Load that version", revert, "small"),
        button("Overwrite it", () => save(file.version), "small"),
      ),
    );
  };
  if (isEdited() || draft?.file.version === status.policy_version) showDraft();
  else draft = undefined;
  showState();
  live(signal, (now) => now.policy_version, noticeOtherEdit);
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      saver.click();
    },
    { signal },
  );
  signal.addEventListener("abort", () => (showDraft = undefined));

  return [
    heading("Policy", owner.about, state, reverter, saver),
    conflict,
    h(
      "div",
      "workbench",
      h(
        "section",
        { class: "card", "aria-label": "Editor" },
        h("div", "card-head", path),
        editor.element,
        keyHelp(editor),
      ),
      h("div", "stack roomy", mistakes, card("What would change", depth, impact)),
    ),
    h(
      "details",
      "card defaults",
      h("summary", "", "The built-in defaults, which hold beside your rules"),
      defaults,
    ),
  ];
}

/**
 * @param {{ mistakes: Mark[], warnings: string[] }} found
 * @param {Editor} editor
 */
function findings({ mistakes, warnings }, editor) {
  return [
    mistakes.map((mark) =>
      notice(
        "deny",
        "warning",
        prose(mark.message),
        mark.line > 0 && button(`Line ${mark.line}`, () => editor.goTo(mark), "small"),
      ),
    ),
    warnings.map((warning) => notice("ask", "warning", prose(warning))),
    !mistakes.length && !warnings.length && notice("allow", "allow", "The policy is valid."),
  ];
}

/**
 * @param {Preview} preview
 * @param {PolicyOwner} owner
 */
function changes(preview, owner) {
  const { replayed, changed, undecidable, no_longer_enforced, newly_enforced, changes } = preview;
  if (!replayed)
    return h(
      "p",
      "muted",
      "Once agents have acted, this shows which of their actions your draft would decide differently.",
    );
  const change = (/** @type {Preview["changes"][0]} */ { action, now, verdict, rule }) =>
    h(
      "li",
      "",
      h(
        "button",
        { type: "button", onclick: () => owner.open(action) },
        action.machine && h("span", "muted clip", action.machine),
        h("span", "what", tool(action.tool), summary(action)),
        h(
          "span",
          "row",
          badge(now.verdict),
          icon("arrow"),
          h("span", "unseen", "would be"),
          badge(verdict),
          h("span", "tag clip", rule),
        ),
      ),
    );
  return [
    h(
      "p",
      "",
      h("b", "", changed ? number(changed) : "None"),
      ` of the last ${counted(replayed, "action")} would be decided differently than under the policy in force.`,
    ),
    no_longer_enforced > 0 &&
      notice(
        "ask",
        "warning",
        `In observe mode, ${counted(no_longer_enforced, "action")} now held or refused would run.`,
      ),
    newly_enforced > 0 &&
      notice(
        "ask",
        "warning",
        `${counted(newly_enforced, "action")} now only observed would be held or refused.`,
      ),
    undecidable > 0 &&
      h("p", "muted", `${number(undecidable)} cannot be decided again from the log.`),
    owner.limits && h("p", "muted", prose(owner.limits)),
    changed > 0 && h("ol", "changes", changes.map(change)),
  ];
}

/**
 * Explains the key before the caret, from the policy's schema.
 * @param {Editor} editor
 */
function keyHelp(editor) {
  const usual = "Put the caret on a key to see what it means.";
  const help = h("p", "card-foot muted help", usual);
  /** @type {Map<string, string>} */
  const meanings = new Map();
  get("policy/schema").then((schema) => {
    for (const { properties = {} } of [
      ...Object.values(schema.definitions),
      schema.definitions.Rule,
      schema,
    ]) {
      for (const [key, { description }] of Object.entries(properties))
        if (description) meanings.set(key, description);
    }
  });
  const explain = () => {
    const rest = /^\w*:?/.exec(editor.text.slice(editor.input.selectionStart))?.[0];
    const key = `${editor.lineToCaret}${rest}`.match(/\w+(?=:)/g)?.at(-1) ?? "";
    fill(help, h("span", "", meanings.has(key) ? prose(`\`${key}\` ${meanings.get(key)}`) : usual));
  };
  for (const event of ["keyup", "click"]) editor.input.addEventListener(event, explain);
  return help;
}
