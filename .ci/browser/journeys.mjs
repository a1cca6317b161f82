// What visitors, publishers and operators come to do, in the demo.
import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, follow, press, see, signIn, visit } from "./browser.mjs";
import { DEMO, api, demoAgent, eventually } from "./registry.mjs";

const REFUSED = { expectsRefusals: true };
const weather = await demoAgent("Skyward Weather");
const briefly = await demoAgent("Briefly");
const origin = new URL(briefly.cardUrl).origin;

async function search(page, words) {
  await page.goto("/");
  await page.getByLabel("Search agents").fill(words);
  await press(page, "Search");
}

async function send(page, name, text) {
  await page.goto(`/agents/${(await demoAgent(name)).id}/try`);
  await page.getByLabel("Message").fill(text);
  await press(page, "Send");
}

test("the first load of home is under 100 kB", (t) => visit(DEMO, async (page) => {
  await page.goto("/", { waitUntil: "networkidle" });
  const sizes = await page.evaluate(() => performance.getEntries().flatMap((entry) => entry.transferSize ?? []));
  const bytes = sizes.reduce((sum, size) => sum + size);
  t.diagnostic(`${bytes} bytes in ${sizes.length} requests`);
  assert.ok(sizes.length >= 4 && bytes < 100_000);
  await audit(page, "home");
}));

test("find by suggestion, with the keyboard", () => visit(DEMO, async (page) => {
  await page.goto("/");
  await page.getByRole("combobox").pressSequentially("skyw");
  await page.getByRole("option", { name: "Skyward Weather" }).waitFor();
  await page.keyboard.press("ArrowDown");
  await audit(page, "suggestions");
  await page.keyboard.press("Enter");
  await page.waitForURL(`/agents/${weather.id}`);
}));

test("find, filter, sort and compare", () => visit(DEMO, async (page) => {
  await search(page, "forecast flights");
  await see(page.locator(".matched mark"), /forecast/i);
  await audit(page, "results");

  await follow(page, "Browse");
  const facet = page.locator("#filters").getByRole("button", { name: /^Verified signature/ });
  const promised = await facet.locator("small").textContent();
  await facet.click();
  await page.waitForURL(/verified=true#/);
  assert.equal(await page.locator(".tile").count(), Number(promised));
  await page.getByRole("link", { name: "Name", exact: true }).click();
  await page.waitForURL("/?verified=true&sort=name#total");
  await audit(page, "filtered");
  await follow(page, "Remove Trust");
  await page.waitForURL("/?sort=name#total");

  for (const name of ["Skyward Weather", "Coinpurse Payments"]) await page.getByLabel(`Compare ${name}`).check();
  await press(page, "Compare side by side");
  await see(page.getByRole("row", { name: /^Signature/ }), "Invalid");
  await audit(page, "compare");

  await search(page, "zzzzqqq");
  await see(page, "No agent matches");
  await audit(page, "nothing");
}));

test("inspect an agent, and copy a snippet", () => visit(DEMO, async (page) => {
  await search(page, "weather");
  await follow(page, "Skyward Weather");
  await see(page.locator(".facts"), "The publisher’s");
  await page.getByRole("radio", { name: "Python" }).check();
  await page.locator(".snippets").getByRole("button", { name: "Copy" }).click();
  await see(page, "Copied");
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^# pip install a2a-sdk/);
  await audit(page, "agent");
  await follow(page, "Raw card");
  await see(page, '"signatures"');
  await audit(page, "card");
  await page.goto(`/agents/${(await demoAgent("Coinpurse Payments")).id}`);
  await see(page, "does not match its signature");
  await audit(page, "tampered");
}, { permissions: ["clipboard-read", "clipboard-write"] }));

test("right-to-left text runs right to left", () => visit(DEMO, async (page) => {
  const { results } = await api(DEMO, "/agents");
  await page.goto(`/agents/${results.find(({ description }) => /\p{Script=Arabic}/u.test(description)).id}`);
  assert.equal(await page.locator(".description").evaluate((text) => getComputedStyle(text).direction), "rtl");
  await audit(page, "right-to-left");
}));

test("try: streaming, a question, cancelling and a credential", () => visit(DEMO, async (page) => {
  const log = page.getByRole("log");
  await send(page, "Wayfarer Trip Planner", "Find a flight to Porto");
  await see(log, "On which date");
  await page.getByLabel("Message").fill("Friday");
  await press(page, "Reply");
  await see(log, "completed");
  await see(log, "The best fare for Friday leaves at 07:40, flies direct and costs 89 euros.");
  await audit(page, "console");

  await send(page, "Wayfarer Trip Planner", "Find a flight to Porto");
  await see(log, "On which date");
  await page.getByLabel("Message").fill("x".repeat(33_000));
  await press(page, "Reply");
  await see(log, "The limit for a message");
  await press(page, "Cancel task");
  await see(log, "canceled");

  await send(page, "Deep Field Research", "Sleep");
  await see(log, "working");
  await press(page, "Cancel task");
  await see(log, "canceled");

  await send(page, "Lintel Code Review", "Review <img src=x onerror=alert(1)>");
  await see(log, "completed");
  assert.equal(await log.locator("img").count(), 0);

  await send(page, "Ledgerline Invoices", "Read this invoice");
  await see(log, "needs a valid credential");
  await page.locator("[name=credential]").fill("demo-key");
  await press(page, "Send");
  await see(log, "completed");
}, REFUSED));

test("find, try and publish with no JavaScript", () => visit(DEMO, async (page) => {
  await search(page, "trip");
  await follow(page, "Wayfarer Trip Planner");
  await follow(page, "Try it");
  for (const [text, answer] of [["Plan a weekend", "What is your budget"], ["300 euros", "A plan for a budget of 300 euros"]]) {
    await page.getByLabel("Message").fill(text);
    await press(page, "Send");
    await see(page, answer);
  }
  await follow(page, "Publish");
  await page.getByLabel("Domain, endpoint or card URL").fill(origin);
  await press(page, "Check it");
  await press(page, "Register this agent");
  await see(page, "It was listed already");
}, { javaScriptEnabled: false }));

test("claim, delist and relist", () => visit(DEMO, async (page) => {
  await page.goto(`/agents/${briefly.id}`);
  await follow(page, "Claim it");
  await audit(page, "claim");
  await press(page, "Start the claim");
  await press(page, "Check the proof");
  await see(page, "The proof was not found");
  await audit(page, "proof");
  const body = await page.getByRole("group", { name: "The proof" }).textContent();
  await fetch(`${origin}/.well-known/agentdex-proof.txt`, { method: "PUT", body });
  await press(page, "Check the proof");
  await see(page, "adx_owner_");
  await audit(page, "token");
  await press(page, "Manage your agents");
  await press(page, "Delist");
  await see(page, "was delisted");
  assert.equal((await fetch(`${DEMO}/agents/${briefly.id}`)).status, 410);
  await press(page, "List it again");
  await see(page, "It is listed.");
  for (const summary of ["Pin signing keys", "Move to another address"]) await page.getByText(summary).click();
  await audit(page, "manage");
  assert.equal((await fetch(`${DEMO}/agents/${briefly.id}`)).status, 200);
}, REFUSED));

test("report a listing, which the operator hides and restores", () => visit(DEMO, async (page) => {
  await page.goto(`/agents/${weather.id}`);
  await follow(page, "Report this listing");
  await page.getByLabel("It is spam").check();
  await page.getByLabel("Details").fill("It only talks about the weather.");
  await audit(page, "report");
  await press(page, "Send report");
  await see(page, "Thank you");

  await page.goto("/sign-in");
  await audit(page, "sign-in");
  await signIn(page);
  await follow(page, "Reports");
  await press(page, "Hide the listing");
  await eventually("it leaves the index", async () => (await api(DEMO, "/agents?name=Skyward+Weather")).total === 0);
  await follow(page, "Hidden");
  await audit(page, "admin-hidden");
  await press(page, "Restore");
  await see(page, "Restored “Skyward Weather”. It is listed.");
  await follow(page, "Blocked domains");
  await audit(page, "admin-blocks");
  for (const queue of ["retired", "delisted"]) {
    await page.goto(`/admin/${queue}`);
    await audit(page, `admin-${queue}`);
  }
  await press(page, "Sign out");
  await page.getByRole("link", { name: "Sign in" }).waitFor();
}, REFUSED));
