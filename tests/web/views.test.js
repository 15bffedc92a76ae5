// The views say how things stand now.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";

import { visit } from "./browser.js";
import { eventually } from "./machine.js";
import { ASKING, withPage } from "./office.js";

const rowsOf = (page) => page.getByRole("list", { name: "Actions" }).getByRole("button");

withPage(
  "an answered action is no longer held, however far down it is",
  async ({ machine, agent, page }) => {
    const row = (to) => rowsOf(page).filter({ hasText: to });
    const answer = (command, to) => {
      const waiting = machine
        .run("approvals", "--json")
        .stdout.trim()
        .split("\n")
        .map((it) => JSON.parse(it));
      machine.run(command, waiting.find((it) => it.arguments.to === to).id);
    };
    for (const to of ["yes@example.com", "no@example.com"]) {
      agent.call("office.send_mail", { to });
      await row(to).getByText("held").waitFor();
    }
    for (let count = 0; count < 60; count++) await agent.call("office.get_time");
    await rowsOf(page).nth(61).waitFor();
    answer("approve", "yes@example.com");
    await row("yes@example.com").getByText("approved", { exact: true }).waitFor();
    await row("no@example.com").click();
    await page.getByRole("link", { name: "Go to approvals" }).waitFor();
    answer("deny", "no@example.com");
    await page
      .getByRole("dialog")
      .getByText(/^denied by .* in a terminal$/)
      .waitFor();
    assert.equal(await page.getByRole("link", { name: "Go to approvals" }).count(), 0);
    await page.keyboard.press("Escape");

    machine.write(".sneck/policy.yaml", ASKING.replace("wait: 5m", "wait: 0s, expire: 1s"));
    await agent.call("office.send_mail", { to: "late@example.com" });
    await row("late@example.com").getByText("not approved").waitFor();

    machine.write(".sneck/policy.yaml", ASKING.replace("wait: 5m", "wait: 0s"));
    await agent.call("office.send_mail", { to: "here@example.com" });
    await visit(page, "Approvals");
    await page.getByRole("button", { name: "Allow once" }).click();
    await page.getByText("so nothing ran").waitFor();
    await visit(page, "Activity");
    await row("here@example.com").getByText("approved, not run").click();
    await page
      .getByRole("dialog")
      .getByText(/^approved by .* in the dashboard$/)
      .waitFor();
    const logged = JSON.parse(machine.run("log", "--json").stdout.trim().split("\n").at(-1));
    assert.equal(logged.answer.place, "dashboard");
  },
);

withPage("what is cut is marked, and a whole one is not", async ({ machine, agent, page }) => {
  await agent.call("office.get_time");
  await agent.uses(
    "Read",
    { file_path: `${machine.root}/shop/long.txt` },
    "A line.\n".repeat(100_000),
  );
  for (const [name, heading] of [
    [/long.txt.* m?s$/, "Result, cut short"],
    [/get_time.* m?s$/, "Result"],
  ]) {
    await page.getByRole("button", { name }).click();
    await page.getByRole("heading", { name: heading, exact: true }).waitFor();
    await page.keyboard.press("Escape");
  }
  assert.equal(
    machine.run("log", "--json", "--payloads").stdout.match(/"result_cut":true/g).length,
    1,
  );
  agent.call("office.send_mail", { to: "a@example.com", body: "A word. ".repeat(70_000) });
  await visit(page, "Approvals");
  await page.getByText("too long to show whole").waitFor();
});

withPage("a path is found however it is written", async ({ machine, agent, page }) => {
  for (const path of ["shop/src/a.txt", "shop/old/b.txt", "notes/n.txt"])
    machine.write(path, "text");
  symlinkSync("src", `${machine.root}/shop/link`);
  for (const command of ["cat link/a.txt", "cat ../notes/n.txt", "rm -r old"])
    await agent.runs(command);
  await agent.runs("npm test", "echo x > surprise");
  for (const [words, command] of [
    ["./src/a.txt", "cat link/a.txt"],
    ["~/notes/n.txt", "cat ../notes/n.txt"],
    [`${machine.root}/shop/link/a.txt`, "cat link/a.txt"],
    ["old/", "rm -r old"],
    ["shop/surprise", "npm test"],
  ]) {
    await page.getByRole("searchbox").fill(words);
    await eventually(
      async () => `${await rowsOf(page).locator(".summary").allTextContents()}` === command,
    );
  }
});

withPage(
  "a draft is compared with the policy in force, checked for slips and kept",
  async ({ machine, agent, page, button }) => {
    await agent.call("office.get_time");
    const strict = `${ASKING}  - { name: no-clock, verdict: deny, tools: [office.get_time] }\n`;
    machine.write(".sneck/policy.yaml", strict);
    machine.run("status");
    await visit(page, "Policy");
    const editor = page.getByRole("textbox", { name: "The policy" });
    await page.getByText("None of the last 1 action").waitFor();

    // The last good policy stays in force.
    machine.write(".sneck/policy.yaml", "rules: 1\n");
    await page.getByText("Mend the mistakes").waitFor();
    await editor.fill(ASKING);
    await page.getByRole("button", { name: /get_time.*Denied.*would be.*Allowed/ }).waitFor();

    for (const [matcher, warning] of [
      ["agents: [cluade-code]", "did you mean claude-code?"],
      ["agents: [tetser]", "did you mean tester?"],
      ["agents: [nobody]", "none has acted yet"],
      ["agents: [Tester], tools: [office.get_tine]", "did you mean office.get_time?"],
    ]) {
      await editor.fill(`${ASKING}  - { verdict: deny, ${matcher} }\n`);
      await page.getByText(warning).waitFor();
      assert.equal(await page.locator(".workbench .notice").count(), 1);
    }

    const observing = `${strict}mode: observe\n`;
    await editor.fill(observing);
    await page.getByText("1 action now held or refused would run").waitFor();
    await button("Revert").click();
    await button("Cancel").click();
    assert.equal(await editor.inputValue(), observing);
    await button("Save").click();
    await page.getByText("None of the last 1 action").waitFor();
    await editor.fill("# mine\n");
    await button("Revert").click();
    await button("Discard").click();
    await eventually(async () => (await editor.inputValue()) === observing);

    await visit(page, "Activity");
    await page.getByText("Observe mode.").waitFor();
    assert.match(machine.run("status").stdout, /OBSERVING/);
  },
);
