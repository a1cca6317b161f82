// Forms under a double click, a reload and Back, and the operator's console, where cards need approval.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { audit, follow, press, see, signIn, visit } from "./browser.mjs";
import { ADMIN_TOKEN, DEMO, api, card, demoAgent, eventually, publisher } from "./registry.mjs";

const { APPROVING = "", SHARED } = process.env;
const REFUSED = { expectsRefusals: true };
const pending = async () => (await api(APPROVING, "/admin/agents?state=pending")).listings;

/** @param {string} name Submits an agent of this name, on a site of its own. */
async function submitted(name) {
  const site = await publisher();
  site.serveCard(card(name, `${site.origin}/rpc`));
  return { site, ...(await api(APPROVING, "/agents", { url: site.origin })) };
}

/** @param {{id: string, digest: string}} listing */
const approve = ({ id, digest }) => api(APPROVING, `/admin/agents/${id}/approve`, { digest });

/**
 * Clicks a button twice, the second time while the answer to the first is held up.
 * @param {import("playwright-core").Page} page @param {string} name
 */
async function pressTwice(page, name) {
  const button = page.getByRole("button", { name, exact: true }).first();
  await button.click({ trial: true });
  const { x, y } = await button.boundingBox();
  const session = await page.context().newCDPSession(page);
  const delay = (latency) => session.send("Network.emulateNetworkConditions", { offline: false, latency, downloadThroughput: -1, uploadThroughput: -1 });
  await session.send("Network.enable");
  await delay(400);
  await page.mouse.dblclick(x + 8, y + 8, { delay: 50 });
  await delay(0);
}

for (const javaScriptEnabled of [true, false]) {
  const how = javaScriptEnabled ? "with JavaScript" : "with no JavaScript";
  const options = { ...REFUSED, javaScriptEnabled };

  test(`a key is made once and revoked after a question, ${how}`, () => visit(APPROVING, async (page) => {
    await signIn(page);
    await follow(page, "API keys");
    await page.getByLabel("Who uses it").fill("Planner");
    await page.getByLabel("Labels").fill("prod");
    await press(page, "Create key");
    await see(page, "is no label");
    assert.equal(await page.getByLabel("Who uses it").inputValue(), "Planner");
    await page.getByLabel("Labels").fill("env:prod");
    await page.getByLabel("Teams").fill("payments");
    await page.getByLabel("Expires").fill("2099-01-31");
    await pressTwice(page, "Create key");
    await see(page, "adx_key_");
    await page.reload();
    await see(page, "Made the key “Planner”");
    assert.equal((await api(APPROVING, "/admin/keys")).length, 1);
    if (javaScriptEnabled) await audit(page, "console-keys");

    await press(page, "Revoke");
    await see(page, "Revoke the key “Planner”?");
    if (javaScriptEnabled) await audit(page, "question");
    await pressTwice(page, "Revoke");
    await see(page, "Revoked the key “Planner”.");
    await press(page, "Sign out");
    await page.getByRole("link", { name: "Sign in" }).waitFor();
    await page.goBack();
    await see(page, "API key or admin token");
  }, options));

  test(`a click that lands on the answer approves no second agent, ${how}`, () => visit(APPROVING, async (page) => {
    const [unseen] = [await submitted("Unseen"), await submitted("Reviewed")];
    await signIn(page);
    await follow(page, "Approvals");
    // Time stands still on the next page, so the second click is an early one however slow this machine is.
    const session = await page.context().newCDPSession(page);
    await session.send("Animation.enable");
    await session.send("Animation.setPlaybackRate", { playbackRate: 0 });
    const button = page.getByRole("button", { name: "Approve this version" }).first();
    await button.click();
    await see(page, "Approved “Reviewed”. It is listed.");
    const { x, y } = await button.boundingBox();
    await page.mouse.click(x + 8, y + 8);
    await page.reload();
    assert.deepEqual((await pending()).map(({ name }) => name), ["Unseen"]);
    await approve(unseen);
  }, options));

  test(`a claim outlasts a reload, a double click and Back, ${how}`, () => visit(APPROVING, async (page) => {
    const agent = await submitted("Harbour Pilot");
    await approve(agent);
    await signIn(page);
    await page.goto(`/claim?origin=${agent.site.origin}`);
    await press(page, "Start the claim");
    const proof = () => page.getByRole("group", { name: "The proof" }).textContent();
    const first = await proof();
    await page.reload();
    assert.equal(await proof(), first);
    agent.site.files["/.well-known/agentdex-proof.txt"] = first;
    await pressTwice(page, "Check the proof");
    await see(page, "adx_owner_");
    await press(page, "Manage your agents");
    await press(page, "Refresh now");
    await see(page, "has not changed");
    await follow(page, "Harbour Pilot");
    await see(page, "Knows the sea.");
    await page.goBack();
    await see(page, "Refresh now");
  }, options));

  test(`a form is filled in again after signing in, ${how}`, () => visit(APPROVING, async (page) => {
    await signIn(page);
    await follow(page, "Blocked domains");
    await page.getByLabel("Domain").fill("com");
    await page.context().clearCookies({ name: "agentdex_session" });
    await press(page, "Block");
    await page.getByLabel("API key or admin token").fill(ADMIN_TOKEN);
    await press(page, "Sign in");
    await see(page, "Your session had ended");
    await press(page, "Block");
    await see(page, "Block com?");
    await press(page, "Cancel");
    await see(page, "No domain is blocked");
    assert.equal(await page.getByLabel("Domain").inputValue(), "com");
  }, options));
}

test("a double click on Cancel cancels a task once", () => visit(DEMO, async (page) => {
  await page.goto(`/agents/${(await demoAgent("Wayfarer Trip Planner")).id}/try`);
  await page.getByLabel("Message").fill("Find a flight to Porto");
  await press(page, "Send");
  await see(page.getByRole("log"), "On which date");
  const cancels = [];
  page.on("request", (request) => request.url().endsWith("/cancel") && cancels.push(request));
  await pressTwice(page, "Cancel task");
  await see(page.getByRole("log"), "canceled");
  assert.equal(cancels.length, 1);
}));

test("the console leads from what needs attention to each cause", () => visit(APPROVING, async (page) => {
  const [changed, gone] = [await submitted("Old Lighthouse"), await submitted("Ferry Times")];
  for (const agent of [changed, gone]) await approve(agent);
  changed.site.serveCard({ ...card("Old Lighthouse", `${changed.site.origin}/rpc`), description: "Sells lamps." });
  await api(APPROVING, "/agents", { url: changed.site.origin });
  gone.site.serveCard(Buffer.from("{"));
  await api(APPROVING, `/agents/${gone.id}/refresh`, {});
  await page.request.post(`/api/v1/agents/${gone.id}/reports`, { data: { reason: "broken", details: "It has no timetable." } });

  const directory = await publisher();
  const folder = `${SHARED}/data/cards/files`;
  const bodies = SHARED ? readdirSync(folder).slice(0, 30).map((file) => readFileSync(`${folder}/${file}`)) : [];
  while (bodies.length < (SHARED ? 56 : 26)) bodies.push(card(`Buoy ${bodies.length}`, `${directory.origin}/rpc`));
  const urls = [`${directory.origin}/missing.json`];
  for (const body of bodies) {
    const site = await publisher();
    site.serveCard(body);
    urls.push(`${site.origin}/.well-known/agent-card.json`);
  }
  directory.files["/.well-known/ard.json"] = JSON.stringify({ entries: urls.map((url) => ({ type: "application/a2a-agent-card+json", url })) });
  await signIn(page);
  await follow(page, "Sources");
  await page.getByLabel("URL or domain").fill(directory.origin);
  await press(page, "Add source");
  await see(page, "is due to be crawled");
  await eventually("every URL is tried", async () => (await api(APPROVING, "/admin/sources")).some((source) => source.urls.failed && !source.urls.waiting));

  await follow(page, "Overview");
  await see(page, "Card not fetched");
  await audit(page, "console-overview");
  await follow(page, "All failing agents");
  await audit(page, "console-failing");
  await follow(page, "Reports");
  await press(page, "Hide the listing");
  await see(page, "The listing is hidden now");
  await audit(page, "console-reports");
  await follow(page, "Sources");
  await audit(page, "console-sources");
  await follow(page, "Each URL’s outcome");
  await see(page, "missing.json");
  await audit(page, "console-source");
  await press(page, "Crawl now");
  await see(page, "with each of its URLs that failed");

  await follow(page, "Approvals");
  await see(page, /1 to 25 of \d+ listings/);
  await audit(page, "console-approvals");
  await follow(page, "Tick all on this page");
  await page.getByRole("checkbox", { checked: true }).first().press("Enter");
  await press(page, "Approve the ticked");
  await see(page, "Approved 25 listings.");
  await page.getByLabel("Search this list").fill("old lighthouse");
  await page.keyboard.press("Enter");
  await see(page.locator("ins"), "Sells lamps.");
  await follow(page, "Everything that callers would see");
  await audit(page, "console-review");
  await follow(page, "Audit log");
  await see(page, "The operator hid Ferry Times.");
  await audit(page, "console-audit");
}, REFUSED));
