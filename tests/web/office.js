// What most browser tests begin with. The tests of one file share a browser.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch, open } from "./browser.js";
import { Machine } from "./machine.js";

export const ASKING = `# Mail waits for me.
version: 1
approvals: { wait: 5m, notify: false }
rules:
  - { name: check-mail, verdict: ask, tools: [office.send_mail] }
`;
export const TOOLS = {
  send_mail: {},
  get_time: {},
  get_note: { answer: "<script>window.ran = 1</script>" },
};

const browser = await launch();
after(() => browser.close());

/** A test with a machine, an agent in front of a server, and the page. */
export function withPage(name, run, policy = ASKING) {
  test(name, async () => {
    const machine = new Machine(policy);
    try {
      const agent = machine.agent("tester");
      await agent.serve("office", TOOLS);
      const page = await open(browser, await machine.dashboard());
      const button = (name) => page.getByRole("button", { name, exact: true });
      await run({ machine, agent, page, button });
      assert.deepEqual(
        page.faults.filter((fault) => !/status of 4(09|22)/.test(fault)),
        [],
      );
      await page.context().close();
    } finally {
      await machine.end();
    }
  });
}

export const textOf = (result) => result.content[0].text;
