// A team's dashboard, with real machines and a real OpenID provider. SNECK_TEAM names the server,
// SNECK_TEAM_DATABASE an empty database, and SCREENSHOTS a folder for a picture of each view.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import axe from "axe-core";
import Provider from "oidc-provider";

import { examine, launch, open } from "./browser.js";
import { Machine, eventually } from "./machine.js";

const team = (...words) => execFileSync(process.env.SNECK_TEAM, words, { encoding: "utf8" }).trim();

async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  after(() => server.close().closeAllConnections());
  return [server, `http://127.0.0.1:${server.address().port}`];
}

const [[balancer, url], [identities, issuer]] = [await listen(), await listen()];

const ACCOUNTS = {
  lead: { email: "lead@example.com", email_verified: true, groups: ["platform"] },
  member: { email: "member@example.com", email_verified: true },
  unverified: { email: "other@example.com", email_verified: false },
};
const provider = new Provider(issuer, {
  clients: [{ client_id: "sneck", client_secret: "a secret+/", redirect_uris: [`${url}/`] }],
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
});
identities.on("request", provider.callback());

async function serve() {
  const env = {
    ...process.env,
    SNECK_TEAM_OIDC_ISSUER: issuer,
    SNECK_TEAM_OIDC_CLIENT_ID: "sneck",
    SNECK_TEAM_OIDC_CLIENT_SECRET: "a secret+/",
    SNECK_TEAM_OIDC_SCOPES: "email,groups",
    SNECK_TEAM_OIDC_ADMINISTRATORS: "group:platform",
    SNECK_TEAM_OIDC_VIEWERS: "@example.com",
  };
  const stdio = ["ignore", "pipe", "inherit"];
  const copy = spawn(process.env.SNECK_TEAM, ["serve", "--port", "0"], { env, stdio });
  after(() => copy.kill());
  return (await once(createInterface({ input: copy.stdout }), "line"))[0].split(" ").at(-1);
}

// A sign-in always ends at another copy than the one at which it began.
const copies = [await serve(), await serve()];
let turn = 0;
balancer.on("request", (incoming, outgoing) => {
  const { method, headers, url: path } = incoming;
  const at = path.startsWith("/api/sign-in/") ? Number(path.endsWith("finish")) : turn++ % 2;
  const onward = request(copies[at] + path, { method, headers, agent: false }, (answer) =>
    answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
  );
  incoming.pipe(onward.on("error", () => outgoing.destroy()));
});

const browser = await launch();
after(() => browser.close());

const button = (page, name) => page.getByRole("button", { name, exact: true });
const visit = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();

async function signedInAs(account) {
  const page = await open(browser, url);
  await button(page, "Sign in with 127.0.0.1").click();
  await page.locator("[name=login]").fill(account);
  await page.locator("[name=password]").fill("any");
  await button(page, "Sign-in").click();
  await button(page, "Continue").click();
  return page;
}

async function look(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  await examine(page, name);
  for (const width of process.env.SCREENSHOTS ? [390, 1360] : []) {
    await page.emulateMedia({ colorScheme: "light" });
    await page.setViewportSize({ width, height: 860 });
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/team-${name}-${width}.png` });
  }
}

test("the provider says who is an administrator, who a viewer and who neither", async () => {
  const lead = await signedInAs("lead");
  await lead.getByText("lead@example.com").waitFor();
  await button(lead, "Freeze").waitFor();
  assert.equal(lead.url(), `${url}/`);

  const member = await signedInAs("member");
  await member.getByText("No machine yet").waitFor();
  assert.equal(await member.getByRole("button", { name: /Freeze|Invite/ }).count(), 0);
  assert.match(team("token", "list"), /member@example.com +viewer +session/);
  await button(member, "Sign out").click();
  await member.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.doesNotMatch(team("token", "list"), /member/);

  const other = await signedInAs("unverified");
  await other.getByText("unverified has no role here").waitFor();
  await other.goto(`${url}/?code=a&state=b`);
  await other.getByText("not begun in this tab").waitFor();

  team("token", "revoke", "lead@example.com");
  await lead.getByText("Your sign-in has ended").waitFor();
  for (const page of [lead, member, other]) await page.context().close();
});

test("an administrator publishes, invites, searches, replays, freezes and revokes", async (t) => {
  const machine = new Machine("approvals: { wait: 0s, notify: false }\n");
  t.after(() => machine.end());
  const page = await open(browser, url);
  const click = (name) => button(page, name).click();
  await page.getByLabel("Token").fill("wrong");
  await click("Sign in with the token");
  await page.getByText("unknown, revoked or expired").waitFor();
  await look(page, "sign-in");
  await page.getByLabel("Token").fill(` ${team("token", "create", "a", "--role=administrator")} `);
  await click("Sign in with the token");

  const editor = page.getByRole("textbox", { name: "The policy" });
  const publish = async (version) => {
    await click("Publish");
    await page.getByRole("dialog").getByRole("button", { name: "Publish" }).click();
    await page.getByText(`Version ${version}`, { exact: true }).waitFor();
  };
  const first = `team: { payloads: true }
rules:
  - { name: check-mail, verdict: ask, tools: [office.send_mail] }
`;
  await visit(page, "Policy");
  await page.getByText("The policy is valid").waitFor();
  await editor.fill("include: [other.yaml]");
  await page.getByText("cannot include files").waitFor();
  await editor.fill(first);
  await publish(1);

  await visit(page, "Machines");
  await click("Invite");
  await page.getByLabel("The machine's name").fill("<b>laptop</b>");
  await click("Make a token");
  const join = await page.getByText(/^sneck team join/).textContent();
  await click("Done");
  await page.getByText("Open invitations").waitFor();
  machine.write(".codex/config.toml", "");
  assert.equal((await machine.finish(join.split(" ").slice(1))).status, 0);
  const agent = machine.agent("tester");
  const call = async (tool, input) => (await agent.call(`office.${tool}`, input)).content[0].text;
  await agent.serve("office", { send_mail: {}, get_time: {} });
  await agent.uses("Bash", { command: "grep -rn '<script>' src" });
  await call("get_time");
  for (const to of ["a@example.com", "b@example.com"]) await call("send_mail", { to });
  await machine.finish(["team", "sync"]);
  const row = page.getByRole("button", { name: /^<b>laptop<\/b>/ });
  for (const text of ["OK", "codex: not guarded", "tester", "Version 1"])
    await row.getByText(text, { exact: true }).waitFor();
  await look(page, "machines");

  await visit(page, "Questions");
  await page.getByRole("row", { name: /check-mail.*send_mail 2 1/ }).waitFor();
  await look(page, "questions");
  await page.getByRole("link", { name: /check-mail/ }).click();
  const rows = page.getByRole("list", { name: "Actions" }).getByRole("button");
  await eventually(async () => (await rows.count()) === 2);
  await visit(page, "Activity");
  await eventually(async () => (await rows.count()) === 4);
  await look(page, "activity");
  await page.getByRole("searchbox").fill("<SCRIPT>");
  await eventually(async () => (await rows.count()) === 1);
  await rows.click();
  await page.getByRole("group", { name: "Arguments" }).getByText("<script>").waitFor();
  await look(page, "action");
  await click("Close");

  await visit(page, "Policy");
  await page.getByText("Version 1", { exact: true }).waitFor();
  await editor.fill(`${first}  - { name: no-time, verdict: deny, tools: [office.get_time] }\n`);
  await page.getByText("1 of the last 4 actions").waitFor();
  await look(page, "policy");
  await publish(2);
  await eventually(async () => /\[no-time\]/.test(await call("get_time")));

  await click("Freeze");
  await click("Freeze all");
  await eventually(async () => /\[frozen\]/.test(await call("get_time")));
  await click("Resume");
  await eventually(async () => /\[no-time\]/.test(await call("get_time")));

  await visit(page, "Machines");
  await row.click();
  await page.getByText("The latest cosigned checkpoint").waitFor();
  await look(page, "machine");
  await click("Revoke");
  await click("Revoke it");
  await row.getByText("Revoked").waitFor();
  assert.match((await machine.finish(["team", "sync"])).output, /\[revoked\]/);
  assert.deepEqual(
    page.faults.filter((fault) => !/status of 401/.test(fault)),
    [],
  );

  const viewer = await open(browser, `${url}/#token=${team("token", "create", "v")}`);
  await viewer.getByText("1 · Revoked").waitFor();
  assert.equal(viewer.url(), `${url}/`);
});
