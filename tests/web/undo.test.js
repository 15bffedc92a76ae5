import assert from "node:assert/strict";
import { after, test } from "node:test";

import axe from "axe-core";

import { examine, launch, open, visit } from "./browser.js";
import { Machine } from "./machine.js";

const MARKUP = '<img src=x onerror="window.ran = 1">';
const NOTES = `A day's work.\n-- signed\n${MARKUP} gpj.\u202eexe\n`;
const LIST = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

const browser = await launch();
after(() => browser.close());

test("a file that an agent destroyed is shown, and got back", async (context) => {
  const machine = new Machine("version: 1\napprovals: { notify: false }\n");
  context.after(() => machine.end());
  const files = { "notes.md": NOTES, list: LIST, todo: "milk\n", "a.txt": "scrap\n" };
  for (const [name, text] of Object.entries(files)) machine.write(`shop/${name}`, text);
  const agent = machine.agent("tester");
  await agent.says("Tidy up");
  await agent.runs("cp a.txt notes.md");
  assert.equal(machine.read("shop/notes.md"), "scrap\n");

  const page = await open(browser, await machine.dashboard());
  await page.evaluate(axe.source);
  const button = (name) => page.getByRole("button", { name, exact: true });
  const rows = page.getByRole("list", { name: "Actions" }).getByRole("button");
  const undos = () => machine.run("log").stdout.match(/sneck\.undo/g)?.length;
  const steps = () => page.locator(".undo-steps li").allTextContents();
  const confirm = button("Undo these changes");
  const look = async (name) => {
    await examine(page, name);
    if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/${name}.png` });
  };

  await rows.getByText("cp a.txt notes.md").click();
  await page.getByRole("insertion").getByText("scrap").waitFor();
  assert.deepEqual(await page.getByRole("deletion").allTextContents(), [
    "-A day's work.",
    "--- signed",
    `-${MARKUP} gpj.\\u{202e}exe`,
  ]);
  assert.equal(await page.locator("dialog img").count(), 0);
  await look("action");

  await button("Undo…").dblclick();
  await confirm.click({ trial: true });
  assert.deepEqual(await steps(), ["restorenotes.md"]);
  assert.equal(machine.read("shop/notes.md"), "scrap\n");
  const asked = page.waitForRequest("**/api/undo");
  await confirm.dblclick();
  await page.getByText("Done: 1 path.").waitFor();
  assert.equal(machine.read("shop/notes.md"), NOTES);
  assert.equal((await page.request.fetch(await asked)).status(), 409);
  assert.equal(undos(), 1);

  await page.keyboard.press("Escape");
  await rows.getByText("A person took back").click();
  await button("Undo…").click();
  await confirm.click();
  await page.getByRole("insertion").getByText("scrap").waitFor();
  assert.equal(machine.read("shop/notes.md"), "scrap\n");
  await page.keyboard.press("Escape");

  await agent.serve("office", { send_mail: {} });
  await agent.call("office.send_mail", { to: "a@example.com" });
  await agent.runs("sed -i s/one/ONE/ list");
  await agent.runs("echo eggs > todo");
  await agent.runs("seq 5000 > long; seq 500000 > huge; head -c 9 /dev/zero > blob");
  await agent.runs("cat a.txt", "echo x > surprise");
  machine.write("shop/todo", "mine\n");
  await rows.getByText("cat a.txt").click();
  await page.getByRole("dialog").getByText("unexpected-change").waitFor();
  await page.getByRole("group", { name: "Diff of surprise" }).waitFor();
  await look("unexpected");
  await page.keyboard.press("Escape");

  await visit(page, "Sessions");
  assert.equal(await page.locator(".sessions li").count(), 1);
  await page.getByRole("radio", { name: "Changes" }).check();
  for (const text of ["7 paths changed", "binary file of 9 bytes", "too large", "diff is cut"])
    await page.getByText(text).waitFor();
  await look("session");
  await button("Undo…").click();
  await confirm.waitFor();
  machine.write("shop/list", `${machine.read("shop/list")}eight\n`);
  await confirm.click();
  await page.getByText("[files-changed]").waitFor();
  assert.equal(undos(), 2);
  assert.match((await steps()).join(), /^leavetodoit was changed since,removeblob.*mergelist/);
  await confirm.click({ trial: true });
  await page.getByRole("dialog").getByText("cannot be taken back: office.send_mail").waitFor();
  await look("plan");
  await confirm.click();
  await page.getByText("Done: 6 paths.").waitFor();
  assert.deepEqual(
    ["notes.md", "list", "todo"].map((name) => machine.read(`shop/${name}`)),
    [NOTES, `${LIST}eight\n`, "mine\n"],
  );
  assert.throws(() => machine.read("shop/huge"), /ENOENT/);
  assert.deepEqual(
    page.faults.filter((fault) => !/status of 409/.test(fault)),
    [],
  );

  const passphrase = { SNECK_PASSPHRASE: "correct horse" };
  assert.equal((await machine.finish(["encryption", "on"], passphrase)).status, 0);
  await page.goto(await machine.dashboard());
  await rows.last().click();
  await page.getByText(/^sneck undo \d+$/).waitFor();
  assert.equal(await button("Undo…").count(), 0);
  await page.evaluate(axe.source);
  await look("locked");
  await page.goto(await machine.dashboard(passphrase));
  await rows.last().click();
  await page.getByRole("deletion").getByText("A day's work.").waitFor();
  await page.close();
});
