// A plain text area over a coloured copy of its text, so that typing, undo and selection stay native.

import { h, reconcile } from "./dom.js";

const TOKEN =
  /((?<=^|\s)#.*)|([\w.*-]+(?=:(?:\s|$)))|("(?:[^"\\]|\\.)*"|'[^']*')|(?<=verdict: )(allow|flag|contain|ask|deny)\b/g;

/**
 * The copy must keep the text area's every character, so it holds bare text nodes.
 * @param {string} text
 */
export function coloured(text) {
  /** @type {Node[]} */
  const parts = [];
  let end = 0;
  for (const { 0: token, 1: comment, 2: key, 3: string, index } of text.matchAll(TOKEN)) {
    const kind = comment ? "comment" : key ? "key" : string ? "string" : `word ${token}`;
    parts.push(new Text(text.slice(end, index)), h("span", kind, new Text(token)));
    end = index + token.length;
  }
  return [...parts, new Text(text.slice(end))];
}

/** @param {{ text: string, mark?: Mark }} line */
function line({ text, mark }) {
  if (!mark) return h("div", "line", coloured(text));
  const [letters, start] = [[...text], mark.column - 1];
  const cut = (/** @type {number} */ from, /** @type {number} */ to) =>
    letters.slice(from, to).join("");
  return h(
    "div",
    "line faulty",
    coloured(cut(0, start)),
    h("mark", "", new Text(cut(start, start + mark.length))),
    coloured(cut(start + mark.length, Infinity)),
  );
}

export class Editor {
  #copy = h("div", { class: "copy", "aria-hidden": "true" });

  /**
   * @param {string} label
   * @param {() => void} onChange
   */
  constructor(label, onChange) {
    this.input = h("textarea", {
      "aria-label": label,
      spellcheck: "false",
      autocapitalize: "off",
      autocomplete: "off",
      oninput: () => {
        this.mark([]);
        onChange();
      },
      onkeydown: (event) => this.#keepIndent(event),
    });
    this.element = h("div", "editor", h("div", "sheet", this.#copy, this.input));
  }

  get text() {
    return this.input.value;
  }

  set text(text) {
    this.input.value = text;
    this.mark([]);
  }

  get lineToCaret() {
    return this.text.slice(0, this.input.selectionStart).split("\n").at(-1) ?? "";
  }

  /** @param {Mark[]} marks */
  mark(marks) {
    const lines = this.text
      .split("\n")
      .map((text, at) => ({ text, mark: marks.find((mark) => mark.line === at + 1) }));
    reconcile(this.#copy, lines, line);
  }

  /** @param {Mark} mark */
  goTo({ line, column, length }) {
    const before = this.text.split("\n").slice(0, line - 1);
    const start = before.reduce((sum, text) => sum + text.length + 1, column - 1);
    this.input.focus({ preventScroll: true });
    this.input.setSelectionRange(start, start + length);
    this.#copy.children[line - 1]?.scrollIntoView({ block: "center" });
  }

  /** @param {KeyboardEvent} event */
  #keepIndent(event) {
    const indent = /^ */.exec(this.lineToCaret)?.[0];
    // No other way of inserting text can be undone.
    if (
      event.key === "Enter" &&
      !event.isComposing &&
      indent &&
      document.execCommand("insertText", false, `\n${indent}`)
    ) {
      event.preventDefault();
    }
  }
}
