// A list of actions that follows the log and reaches back on request.

import { get, status } from "./api.js";

const PAGE = 50;
const MOST_KEPT = 1000;

export class Feed {
  /** @type {Action[]} newest first */
  actions = [];
  /** @type {Page["prompts"]} */
  prompts = {};
  /** @type {number | null | undefined} where older actions go on; null at the start of the log */
  next = undefined;
  isSearching = false;
  /** What the records from here on say is not yet shown. */
  #unseen = status.records;
  /** Requests go one at a time, so that no older state of an action replaces a newer. */
  #request = Promise.resolve();
  #isDropped = false;

  /**
   * @param {Record<string, string>} filter
   * @param {() => void} show
   */
  constructor(filter, show) {
    this.filter = filter;
    this.show = () => {
      for (const action of this.actions) action.isWaiting = status.held.includes(action.seq);
      if (!this.#isDropped) show();
    };
  }

  drop() {
    this.#isDropped = true;
  }

  /**
   * The server answers within its time limit, so a search for something rare takes several requests.
   * @param {number} count
   */
  async loadOlder(count = PAGE) {
    if (this.isSearching) return;
    const wanted = this.actions.length + count;
    this.isSearching = true;
    try {
      while (this.next !== null && this.actions.length < wanted && !this.#isDropped) {
        const page = await this.#page({ before: this.next, limit: wanted - this.actions.length });
        this.#merge(page.actions);
        this.next = page.next;
        if (this.next !== null) this.show();
      }
    } finally {
      this.isSearching = false;
      this.show();
    }
  }

  /** Takes in new actions, and what has become of earlier ones. */
  async refresh() {
    const [after, found] = [this.#unseen - 1, /** @type {Action[]} */ ([])];
    const unseen = status.records;
    /** @type {number | null} */
    let before = null;
    do {
      const range = { after: after < 0 ? null : after, before, updates: "true", limit: 2 * PAGE };
      const page = await this.#page(range);
      found.push(...page.actions);
      before = page.next;
    } while (before !== null && found.length < 2 * PAGE && !this.#isDropped);
    this.#unseen = unseen;
    if (before !== null) [this.actions, this.next] = [[], before];
    const room = Math.max(MOST_KEPT, this.actions.length);
    this.#merge(found.filter((action) => action.seq >= (this.next ?? 0)));
    if (this.actions.splice(room).length) this.next = this.actions[room - 1].seq;
    this.show();
  }

  /** @param {Record<string, string | number | null | undefined>} range */
  async #page(range) {
    const request = this.#request.then(() => get("actions", { ...this.filter, ...range }));
    this.#request = request.catch(() => {});
    /** @type {Page} */
    const page = await request;
    Object.assign(this.prompts, page.prompts);
    return page;
  }

  /** @param {Action[]} actions */
  #merge(actions) {
    const bySeq = new Map([...this.actions, ...actions].map((action) => [action.seq, action]));
    this.actions = [...bySeq.values()].sort((one, other) => other.seq - one.seq);
  }
}
