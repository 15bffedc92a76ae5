// An answer goes to what the person was looking at, and does no more than it says.

import assert from "node:assert/strict";

import { visit } from "./browser.js";
import { eventually } from "./machine.js";
import { ASKING, TOOLS, textOf, withPage } from "./office.js";

const waiting = (machine) => machine.run("approvals", "--json").stdout.match(/\n/g)?.length ?? 0;
const statusOf = (machine) => JSON.parse(machine.run("status", "--json").stdout);

/** Holds that many mails, and shows their cards. */
async function hold(count, { agent, page }) {
  await visit(page, "Approvals");
  for (let at = 0; at < count; at++) agent.call("office.send_mail", { to: `${at}@example.com` });
  await page
    .getByRole("article")
    .nth(count - 1)
    .waitFor();
}

/** Two clicks on one spot, of which the second waits until the page has changed. */
async function clickTwice(page, target, changed, clickCount) {
  await target.click({ trial: true });
  const { x, y, width, height } = await target.boundingBox();
  // Held timers keep the gap short for the page, however slow the machine is.
  await page.evaluate(() => {
    const real = window.setTimeout;
    window.held = [];
    window.setTimeout = (run, ms) =>
      /ariaDisabled/.test(run) ? (window.held.push(run), 0) : real(run, ms);
    window.release = () => ((window.setTimeout = real), window.held.forEach((run) => run()));
  });
  await page.mouse.click(x + width / 2, y + height / 2);
  await changed();
  if (clickCount === 2) await page.evaluate(() => window.release());
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
  await page.evaluate(() => window.release());
  await page.waitForTimeout(200);
}

withPage("a second click neither undoes a freeze nor answers the next card", async (test) => {
  const { machine, page, button } = test;
  await hold(5, test);
  let left = 5;
  // The system counts a double click as one; two quick taps are told apart only by time.
  for (const clicks of [2, 1]) {
    for (const name of ["Allow once", "Deny"]) {
      const gone = () => page.getByRole("article").nth(--left).waitFor({ state: "detached" });
      await clickTwice(page, button(name).first(), gone, clicks);
      assert.equal(waiting(machine), left, name);
    }
    await clickTwice(page, button("Freeze"), () => button("Resume").first().waitFor(), clicks);
    assert.equal(statusOf(machine).frozen, true);
    await clickTwice(page, button("Resume").first(), () => button("Freeze").waitFor(), clicks);
    assert.equal(statusOf(machine).frozen, false);
  }
});

withPage("each lasting choice allows what it says, until it is revoked", async (test) => {
  const { machine, agent, page, button } = test;
  const labels = { session: "For this session", project: "For this project", always: "Always" };
  const mail = (to) => agent.call("office.send_mail", { to });
  const asks = (to) => {
    mail(to);
    return page.getByRole("group", { name: "Arguments" }).getByText(to).waitFor();
  };
  await hold(1, test);
  for (const [scope, label] of Object.entries(labels)) {
    const { covers } = JSON.parse(machine.run("approvals", "--json").stdout);
    const words = page.locator(`#${await button(label).getAttribute("aria-describedby")}`);
    assert.equal(await words.textContent(), covers[scope]);
    assert.match(covers[scope], /0@example\.com/);
    await button(label).click();
    await page.getByText("Nothing needs you").waitFor();
    assert.equal(textOf(await mail("0@example.com")), "done");
    await asks("other@example.com");
    await button("Deny").click();
    await page.getByText("Nothing needs you").waitFor();
    await page.getByRole("link", { name: "Grants" }).click();
    const grant = page.getByRole("listitem").filter({ hasText: "0@example.com" });
    await grant.getByText(scope, { exact: true }).waitFor();
    if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/${scope}.png` });
    await button("Revoke").click();
    await grant.waitFor({ state: "detached" });
    await page.getByRole("link", { name: "What waits" }).click();
    await asks("0@example.com");
  }
});

withPage("a key answers no card that is off screen", async (test) => {
  const { machine, page, button } = test;
  await hold(6, test);
  for (const key of ["o", "d"]) {
    await page.getByRole("article").last().scrollIntoViewIfNeeded();
    await page.keyboard.press(key);
    await page.getByText("Nothing was answered").waitFor();
    assert.equal(waiting(machine), 6);
  }
  assert.ok((await page.getByRole("article").first().boundingBox()).y >= 0);
  await button("Deny").first().click({ trial: true });
  await page.keyboard.press("d");
  await eventually(() => waiting(machine) === 5);
});

withPage("a freeze goes through with many tabs open", async ({ machine, page }) => {
  await page.getByText("No action yet").waitFor();
  const tabs = [];
  for (let count = 0; count < 7; count++) {
    tabs.push(await page.context().newPage());
    await tabs.at(-1).goto(page.url());
  }
  await tabs[6].getByRole("button", { name: "Freeze" }).click();
  for (const tab of [page, ...tabs]) await tab.getByText("Every action of every agent").waitFor();
  await page.close();
  machine.run("resume");
  await tabs[3].getByRole("button", { name: "Freeze" }).waitFor();
});

withPage(
  "ending a freeze leaves an ended session ended",
  async ({ machine, agent, page, button }) => {
    await agent.call("office.get_note");
    await page.getByText("A rule has halted the session").waitFor();
    await button("Freeze").click();
    await button("Resume").first().click();
    await page.getByText("stays halted").waitFor();
    machine.run("freeze");
    assert.match(machine.run("resume").stdout, /stays halted until `sneck resume \w+`/);
    // As from a tab that has not yet heard of that.
    const url = new URL(page.url());
    const headers = { authorization: `Bearer ${url.searchParams.get("token")}` };
    assert.ok((await fetch(`${url.origin}/api/resume`, { method: "POST", headers })).ok);
    assert.match(textOf(await agent.call("office.get_time")), /\[session-ended\]/);
    await button("Resume it").click();
    await page.getByText("resumed session").waitFor();
    assert.equal(textOf(await agent.call("office.get_time")), "done");
  },
  `${ASKING}  - { name: no-notes, verdict: deny, tools: [office.get_note], halt: end }\n`,
);

withPage(
  "each of two servers of one name is reviewed to the end, and granted to its own agents",
  async ({ machine, agent, page, button }) => {
    const [other, reader] = [machine.agent("other"), machine.agent("reader")];
    const second = (tools) => other.serve("office", tools, ["--allow-tool=get_*"], ["second"]);
    await second(TOOLS);
    await reader.serve("office", TOOLS);
    await visit(page, "Agents");
    const cards = page.getByRole("article").filter({ hasText: "server.js" });
    const [mine, theirs] = [
      cards.filter({ hasNotText: "second" }),
      cards.filter({ hasText: "second" }),
    ];
    const row = (card, name) => card.getByRole("row", { name });
    const granted = (card, name) => row(card, name).getByRole("cell").last().textContent();
    assert.equal(await granted(mine, "get_time"), "reader, tester");
    assert.equal(await granted(mine, "send_mail"), "tester");
    assert.equal(await granted(theirs, "get_time"), "other");
    assert.equal(await granted(theirs, "send_mail"), "nobody");

    const long = `${"Tells the time. ".repeat(5000)}The end.`;
    await agent.serve("office", { ...TOOLS, get_time: { description: long } });
    await second({ ...TOOLS, get_time: { description: "Tells the date." } });
    await theirs.getByRole("button", { name: "Review get_time" }).click();
    await page.getByRole("insertion").getByText("Tells the date.").waitFor();
    await second({ ...TOOLS, get_time: { description: "Tells the year." } });
    await button("Accept").click();
    await page.getByText("another definition than was shown").waitFor();
    await mine.getByRole("button", { name: "Review get_time" }).click();
    assert.match(await page.getByRole("insertion").textContent(), /The end\."$/);
    await button("Accept").click();
    await row(mine, "get_time").getByText("pinned").waitFor();
    await row(theirs, "get_time").getByText("changed").waitFor();
    assert.equal(textOf(await agent.call("office.get_time")), "done");
  },
  `${ASKING}  - { name: no-mail, verdict: deny, agents: [reader], tools: [send_mail] }\n`,
);
