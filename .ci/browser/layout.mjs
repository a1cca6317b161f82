// A registry from empty to filled with real cards, served from loopback, and with a hostile one.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { assertFitsPhone, audit, follow, press, see, signIn, visit } from "./browser.mjs";
import { ADMIN_TOKEN, REGISTRY, api, card, eventually, publisher } from "./registry.mjs";

const indexed = () => eventually("the index is current", async () => (await api(REGISTRY, "/stats")).backlog === 0);

test("publish the first agent", () => visit(REGISTRY, async (page) => {
  const site = await publisher();
  await signIn(page);
  await page.goto("/publish");
  await audit(page, "publish");
  await page.goto("/");
  await audit(page, "empty");
  await page.getByLabel("Domain or card URL").fill(site.origin);
  await press(page, "Check it");
  await see(page, "It cannot be listed yet");
  await audit(page, "publish-failed");

  site.serveCard(card("Harbour Tides", `${site.origin}/rpc`, [{ id: "tides", name: "Tide times", description: "Tells the next tide." }]));
  await press(page, "Check it");
  await see(page, "/skills/0");
  await audit(page, "publish-ready");
  await press(page, "Register this agent");
  await follow(page, "View the listing");
  await see(page, "Tells the next tide.");

  site.serveCard({ ...card("Harbour Tides", `${site.origin}/v2`), description: "Knows every harbour." });
  await site.register();
  await follow(page, "History");
  await see(page.locator("ins"), "Knows every harbour.");
  await audit(page, "history");
}, { expectsRefusals: true }));

test("real cards fit a phone, and their pages are accessible", { skip: !process.env.SHARED }, () => visit(REGISTRY, async (page) => {
  const folder = `${process.env.SHARED}/data/cards/files`;
  const listings = [];
  for (const file of readdirSync(folder)) {
    const site = await publisher();
    site.serveCard(readFileSync(`${folder}/${file}`));
    listings.push(await site.register());
  }
  const listed = listings.filter((listing) => listing.id);
  assert.ok(listed.length > 50);
  await indexed();
  const most = (count) => `/agents/${listed.toSorted((a, b) => count(b) - count(a))[0].id}`;
  const pages = {
    "real-home": "/",
    "real-results": "/?q=check+the+price+of+a+token",
    "real-category": "/categories/security",
    "real-findings": most((listing) => listing.findings.length),
    "real-auth": most((listing) => Object.keys(listing.card.securitySchemes ?? {}).length),
    crawler: "/crawler",
  };
  for (const [name, path] of Object.entries(pages)) {
    await page.goto(path);
    await audit(page, name);
  }
  await signIn(page);
  await page.goto("/admin/review");
  await see(page, "This text is withheld from programs");
  await audit(page, "admin-review");
  await page.goto(await page.getByRole("heading", { level: 2 }).getByRole("link").first().getAttribute("href"));
  await audit(page, "marked-agent");
  for (const { id } of listed) {
    assert.equal((await page.goto(`/agents/${id}`)).status(), 200);
    await page.evaluate(() => document.querySelectorAll("details").forEach((details) => (details.open = true)));
    await assertFitsPhone(page);
  }
}, { expectsRefusals: true }));

test("one of 365 skills is quick to find", () => visit(REGISTRY, async (page) => {
  const site = await publisher();
  const skill = (day) => ({ id: `day-${day}`, name: `Almanac for day ${day}`, description: "Tells the tides of the day.", tags: ["sea"] });
  site.serveCard(card("Almanac", `${site.origin}/rpc`, Array.from({ length: 365 }, (_, day) => skill(day + 1))));
  await page.goto(`/agents/${(await site.register()).id}`);
  await see(page, "359 more skills");
  await page.getByLabel("Filter skills").fill("almanac 36");
  await see(page, "10 of 365 skills match");
  await see(page, "Almanac for day 365");
  await audit(page, "many-skills");
}));

test("hostile and endless text stays text, and in its place", () => visit(REGISTRY, async (page) => {
  const site = await publisher();
  const text = `"'><img src=//elsewhere.invalid/x onerror=alert(1)></script>\u202e${"W".repeat(90)}`;
  const hostile = card(text, `${site.origin}/rpc?'"onfocus="alert(1)${"W".repeat(90)}`, [{ id: text, name: text, description: text, tags: [text], examples: [text] }]);
  const provider = { organization: text, url: "javascript:alert(1)" };
  site.serveCard({ ...hostile, description: text, version: text, provider, iconUrl: "https://elsewhere.invalid/icon.png" });
  const { id, detail } = await site.register();
  assert.ok(id, detail);
  // The operator's mark puts it on the home page.
  await page.request.put(`/api/v1/admin/agents/${id}/official`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  await indexed();
  const agent = ["", "/try", "/history", "/card"].map((part) => `/agents/${id}${part}`);
  for (const path of ["/", `/?${new URLSearchParams({ q: text })}`, `/compare?id=${id}`, ...agent]) {
    await page.goto(path);
    await see(page, "onerror=alert(1)");
    assert.equal(await page.locator("[onerror], [onfocus], [href^=javascript]").count(), 0);
    await assertFitsPhone(page);
  }
  for (const path of ["/feed.xml", `/agents/${id}/feed.xml`, `/agents/${id}/badge.svg`, "/sitemap-0.xml"]) {
    const xml = await (await page.request.get(path)).text();
    const faults = await page.evaluate((xml) => new DOMParser().parseFromString(xml, "text/xml").querySelectorAll("parsererror, img").length, xml);
    assert.equal(faults, 0, path);
  }
}));

test("follow an agent by webhook, and deprecate it", () => visit(REGISTRY, async (page) => {
  const site = await publisher();
  site.serveCard(card("Old Lighthouse", `${site.origin}/rpc`));
  const { id } = await site.register();
  await page.goto(`/subscriptions?agent=${id}`);
  await audit(page, "subscriptions-signed-out");
  await signIn(page);
  await page.goto(`/agents/${id}`);
  await follow(page, "Be told when it changes");
  await page.getByLabel("URL").fill(`${site.origin}/hook`);
  await press(page, "Subscribe");
  await see(page, "whsec_");
  await page.getByText("Recent attempts").click();
  await audit(page, "subscriptions");

  await page.goto(`/manage?id=${id}`);
  await page.getByText("Deprecate", { exact: true }).click();
  await page.getByLabel("Sunset").fill("2099-01-31");
  await page.getByLabel("Message to callers").fill("The harbour has a new light.");
  await audit(page, "deprecate");
  await press(page, "Save the deprecation");
  await follow(page, "Old Lighthouse");
  await see(page, "This agent is deprecated.");
  await audit(page, "deprecated");
  await eventually("the event arrives", () => site.calls.some(({ call }) => call.type === "agent.deprecated"));
}, { expectsRefusals: true }));
