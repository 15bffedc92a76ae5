import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import axe from "axe-core";

import { VIEWS, examine, open, visit } from "./browser.js";
import { eventually } from "./machine.js";
import { ASKING, TOOLS, textOf, withPage } from "./office.js";
import { POLICY, play } from "./scene.js";

withPage(
  "a held call runs once it is approved, and not if it is denied",
  async ({ machine, agent, page, button }) => {
    await visit(page, "Approvals");
    const answer = async (to, respond) => {
      await page.getByText("Nothing needs you").waitFor();
      const ranBefore = machine.read("ran");
      const call = agent.call("office.send_mail", { to });
      await page.getByRole("group", { name: "Arguments" }).getByText(to).waitFor();
      assert.equal(machine.read("ran"), ranBefore);
      await respond();
      return textOf(await call);
    };
    assert.equal(await answer("a@example.com", () => button("Allow once").click()), "done");
    assert.match(await answer("b@example.com", () => page.keyboard.press("d")), /The user denied/);
    assert.equal(await answer("c@example.com", () => page.keyboard.press("s")), "done");
    assert.equal(machine.read(".sneck/policy.yaml"), ASKING);
    assert.equal(await answer("d@example.com", () => page.keyboard.press("a")), "done");
    assert.equal(machine.read(".sneck/policy.yaml"), ASKING);
    for (const to of ["c@example.com", "d@example.com"])
      assert.equal(textOf(await agent.call("office.send_mail", { to })), "done");

    await button("Freeze").click();
    await page.getByText("Every action of every agent is refused").waitFor();
    assert.match(textOf(await agent.call("office.get_time")), /\[frozen\]/);
    await button("Resume").first().click();
    await button("Freeze").waitFor();

    await agent.serve("office", { ...TOOLS, get_time: { description: "Tells the <b>date</b>." } });
    await page.getByRole("insertion").getByText("Tells the <b>date</b>.").waitFor();
    await page.getByRole("deletion").getByText("A tool.").waitFor();
    await button("Accept").click();
    await page.getByText("Nothing needs you").waitFor();
    assert.equal(textOf(await agent.call("office.get_time")), "done");
  },
);

withPage(
  "an edited policy applies, and an edit made elsewhere is not lost",
  async ({ machine, agent, page, button }) => {
    await agent.call("office.get_time");
    await visit(page, "Policy");
    const editor = page.getByRole("textbox", { name: "The policy" });
    const saved = () => machine.read(".sneck/policy.yaml");
    assert.equal(await editor.inputValue(), ASKING);
    await editor.fill(
      `${ASKING}  - { name: no-clock, verdict: denny, tools: [office.get_time] }\n`,
    );
    await page.getByRole("status").getByText("did you mean").waitFor();
    assert.equal(await page.locator("mark").textContent(), "denny");
    await button("Save").click();
    await page.locator(".toast.deny").waitFor();
    assert.equal(saved(), ASKING.replaceAll("\n", "\r\n"));

    const mended = (await editor.inputValue()).replace("denny", "deny");
    await editor.fill(mended);
    await page
      .getByRole("button", { name: /get_time.*Allowed.*would be.*Denied.*no-clock/ })
      .waitFor();
    await page.keyboard.press("Control+s");
    await page.getByText("Saved", { exact: true }).waitFor();
    assert.equal(saved(), mended.replaceAll("\n", "\r\n"));
    assert.match(textOf(await agent.call("office.get_time")), /\[no-clock\]/);

    await editor.fill(`${mended}# mine\n`);
    machine.write(".sneck/policy.yaml", `${ASKING}# theirs\n`);
    await page.getByText("changed elsewhere while you were editing").waitFor();
    await button("Save").click();
    await page.getByText("[policy-changed]").waitFor();
    await button("Load that version").click();
    await eventually(async () => (await editor.inputValue()) === `${ASKING}# theirs\n`);

    await agent.call("office.get_note");
    await visit(page, "Activity");
    await page.getByRole("button", { name: "get_note" }).click();
    await button("Make a rule from this").click();
    await page.getByRole("radio", { name: "Deny" }).check();
    await button("Add and preview").click();
    await page.getByRole("button", { name: /get_note.*would be.*Denied/ }).waitFor();
    await button("Save").click();
    await page.getByText("Saved", { exact: true }).waitFor();
    assert.match(saved(), /^# Mail waits[^]*# theirs\n$/);
    assert.match(textOf(await agent.call("office.get_note")), /\[from-action-\d+\]/);
  },
  ASKING.replaceAll("\n", "\r\n"),
);

withPage(
  "a new call arrives as text, and tampering with it is found",
  async ({ machine, agent, page, button }) => {
    await page.getByText("No action yet").waitFor();
    const markup = '<img src=x onerror="window.ran = 1">';
    await agent.call("office.get_note", { [markup]: `${markup} gpj.\u202eexe` });
    await agent.call("office.get_time");
    const rows = page.getByRole("list", { name: "Actions" }).getByRole("button");
    await rows.nth(1).waitFor();
    await page.getByRole("searchbox").fill("ONERROR");
    await rows.nth(1).waitFor({ state: "detached" });
    await rows.click();
    assert.match(
      await page.getByRole("group", { name: "Arguments" }).textContent(),
      /<img src=x onerror=.*gpj\.\\u\{202e\}exe/,
    );
    assert.match(
      await page.getByRole("group", { name: "Result" }).textContent(),
      /<script>window.ran/,
    );
    assert.equal(await page.locator("main img, dialog img, body script").count(), 0);
    assert.equal(await page.evaluate(() => window.ran), undefined);
    await button("Prove it is in the log").click();
    machine.write(
      "proof",
      await page.getByRole("dialog").getByText("c2sp.org/tlog-proof").textContent(),
    );
    assert.match(
      machine.run("verify", "--file", "../proof").stdout,
      /^VERIFIED[^]*office.get_note/,
    );
    await page.keyboard.press("Escape");

    await visit(page, "Log");
    await button("Verify the log").click();
    await page.getByText("The log is whole and signed").waitFor();
    const edit = "UPDATE payloads SET body = replace(body, 'onerror', 'alt')";
    const script =
      "import sqlite3, sys; sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2])";
    execFileSync("python3", ["-c", script, `${machine.root}/.sneck/sneck.db`, edit]);
    await button("Verify the log").click();
    await page.getByText(/FAILED: the payload of record \d+ was changed/).waitFor();
    await page.reload();
    await page.getByText(/FAILED: the payload of record \d+ was changed/).waitFor();
    await visit(page, "Activity");
    await page.getByText("The log has failed its verification").waitFor();
    await rows.last().click();
    await page.getByText("the log was tampered with").waitFor();
    const later = await open(page.context().browser(), await machine.dashboard());
    await later.getByText("The log has failed its verification").waitFor();
    await later.context().close();
  },
);

withPage(
  "every view is accessible in both themes, and fits a phone",
  async ({ machine, page, button }) => {
    await play(machine);
    await page.getByText("1 action and 1 tool").waitFor();
    await page.evaluate(axe.source);
    for (const view of VIEWS) {
      await visit(page, view);
      await examine(page, view);
    }

    await visit(page, "Insights");
    await page.getByText("of 10 USDC").waitFor();
    await page.getByText("An estimated US$0.176 saved on the baseline").waitFor();
    await visit(page, "Sessions");
    await page.getByRole("button", { name: /^claude-code/ }).click();
    await page
      .getByRole("region", { name: "Timeline" })
      .getByText("Fix the rounding bug")
      .waitFor();
    const step = (name) =>
      page.getByRole("region", { name: "Timeline" }).getByRole("button", { name });
    const [from, to] = await Promise.all(
      [/^Read.*deploy.log/, /create_comment/].map((name) => step(name).getAttribute("data-seq")),
    );
    await page.locator(`.arrows [data-from="${from}"][data-to="${to}"]`).waitFor();
    await examine(page, "a timeline");
    await step(/create_comment/).click();
    await button("Make a rule from this").waitFor();
    await examine(page, "an action");
    await button("Make a rule from this").click();
    await examine(page, "a new rule");
  },
  POLICY,
);
