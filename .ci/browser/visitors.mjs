// A visitor keeps their task in view: from results to a comparison and an agent's page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, follow, press, see, visit } from "./browser.mjs";
import { api, card, eventually, publisher } from "./registry.mjs";

const { DIRECTORY } = process.env;
const PHONE = { width: 360, height: 740 };
const TASK = "read a photographed receipt";
const ARABIC = "بداية هذا النص مهمة ثم يأتي بعدها كلام طويل جدا لا يتسع له سطر واحد على شاشة الهاتف الصغيرة أبدا";

/** @type {(name: string, skills: object[], description: string) => Promise<string>} */
async function listAgent(name, skills, description) {
  const site = await publisher();
  site.serveCard({ ...card(name, `${site.origin}/rpc`, skills), description });
  return (await api(DIRECTORY, "/agents", { url: site.origin })).id;
}

const chore = (n) => ({ id: `chore-${n}`, name: `Chore ${n}`, description: ARABIC, tags: ["home"] });
const receipts = { id: "receipts", name: "Read receipts", description: "Reads a photographed receipt.", tags: ["paper", "tax"], inputModes: ["image/png"] };
const butler = await listAgent("Butler", [...Array.from({ length: 30 }, (_, n) => chore(n)), receipts], "Keeps the house. ".repeat(300));
const clerks = [];
for (const name of ["Clerk A", "Clerk B", "Clerk C"]) clerks.push(await listAgent(name, [{ ...receipts, tags: ["paper"] }], "Sends invoices."));
await eventually("the index is current", async () => (await api(DIRECTORY, "/stats")).backlog === 0);

/** @type {(page: import("playwright-core").Page) => Promise<string>} */
const focused = (page) => page.evaluate(() => document.activeElement.textContent.trim());

for (const javaScriptEnabled of [true, false]) {
  const how = javaScriptEnabled ? "with" : "without";

  test(`ticks outlast paging, filtering, sorting and searching, ${how} JavaScript`, () => visit(DIRECTORY, async (page) => {
    const step = (name) => page.getByRole(javaScriptEnabled ? "link" : "button", { name, exact: true }).click();
    await page.goto(`/?${new URLSearchParams({ q: TASK, sort: "name", limit: 2 })}`);
    await page.getByLabel("Compare Butler").check();
    await step("Next page");
    await page.getByLabel("Compare Clerk C").check();
    await page.locator("#filters").getByRole("button", { name: /^paper/ }).click();
    await see(page, "Tag: paper");
    await page.getByLabel("Compare Clerk A").check();
    await step("Newest");
    await page.waitForURL(/sort=newest/);
    await page.getByLabel("Search agents").fill("receipt");
    await press(page, "Search");
    await page.waitForURL(/q=receipt/);
    await page.locator(".tray").getByLabel("Clerk A").uncheck();
    await press(page, "Compare side by side");
    await see(page.getByRole("row", { name: /^Matching skill/ }), "Read receipts");
    await see(page.getByRole("row", { name: /^Accepts/ }), "image/png");

    await follow(page, "Add Clerk B");
    await page.getByRole("link", { name: "Remove Clerk B" }).waitFor();
    assert.deepEqual((await page.locator(".comparison .name").allTextContents()).toSorted(), ["Butler", "Clerk B", "Clerk C"]);
  }, { javaScriptEnabled }));

  test(`filters are a few Tabs away and keep the focus, ${how} JavaScript`, () => visit(DIRECTORY, async (page) => {
    await page.goto(`/?${new URLSearchParams({ q: TASK })}`);
    for (let tabs = 0; (await page.locator(".facets button:focus").count()) === 0; tabs++) {
      assert.ok(tabs < 12, "the first filter is too far away");
      await page.keyboard.press("Tab");
    }
    for (const tag of ["paper", "tax"]) {
      await page.locator("#filters").getByRole("button", { name: new RegExp(`^${tag}`) }).press("Enter");
      await page.locator(".chosen:focus", { hasText: tag }).waitFor();
    }
    await page.getByRole("heading", { name: "1 agent", exact: true }).waitFor();
    assert.equal(await page.getByLabel("Search agents").inputValue(), TASK);
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "4 agents" }).waitFor();
    await page.locator("#filter-tag:focus").waitFor();
  }, { javaScriptEnabled }));
}

test("on a phone the filters unfold above the results", () => visit(DIRECTORY, async (page) => {
  await page.goto(`/?q=receipt&id=${butler}&limit=1&sort=newest`);
  await page.getByText("Filters", { exact: true }).click();
  await page.locator("#filters").getByRole("button", { name: /^tax/ }).click();
  await page.locator(".chosen:focus").waitFor();
  await audit(page, "results-ticked");
  await page.setViewportSize(PHONE);
  await follow(page, "Show 1 agent");
  assert.equal(await focused(page), "1 agent");
}, { viewport: PHONE }));

test("on a phone a comparison's labels stay in view", () => visit(DIRECTORY, async (page) => {
  await page.goto(`/compare?q=receipt&id=gone-1${[butler, ...clerks].map((id) => `&id=${id}`).join("")}`);
  await see(page, "not listed here");
  await audit(page, "compare-task");
  for (const width of [360, 760]) {
    await page.setViewportSize({ ...PHONE, width });
    const scrolled = await page.locator(".scroller").evaluate((box) => (box.scrollBy(9999, 0), box.scrollLeft));
    const { x } = await page.getByText("Authentication", { exact: true }).boundingBox();
    assert.ok(scrolled > 100 && x >= 0, `at ${width} px, scrolled by ${scrolled}, the label is at ${x}`);
  }
}));

test("on a phone a result opens at its skill, and long text stays folded", () => visit(DIRECTORY, async (page) => {
  await page.goto("/?q=receipt");
  await follow(page, "Butler");
  const sought = page.getByRole("region", { name: "Your search" }).getByText("Read receipts");
  const { y } = await sought.boundingBox();
  assert.ok(y < 1.2 * PHONE.height, `the skill is ${y} px down`);
  await see(page.locator(".skill").first(), "Matches your search");
  await page.getByText("25 more skills").click();
  const isStartShown = await page.locator("details.skill summary .hint").first().evaluate((text) => {
    const firstWord = new Range();
    firstWord.setStart(text.firstChild, 0);
    firstWord.setEnd(text.firstChild, 5);
    const [word, box] = [firstWord, text].map((it) => it.getBoundingClientRect());
    return text.scrollWidth > text.clientWidth && word.left >= box.left && word.right <= box.right + 1 && box.right <= innerWidth;
  });
  assert.ok(isStartShown);
  await audit(page, "agent-task");
  await page.getByText("The whole description").click();
  await see(page, "Keeps the house. ".repeat(299));
}, { viewport: PHONE }));

test("suggestions keep to the tag that is being browsed", () => visit(DIRECTORY, async (page) => {
  await page.goto("/tags/tax?mc_cid=1");
  await page.getByRole("combobox").fill("read rec");
  await page.getByRole("option", { name: "Read receipts" }).click();
  await see(page, "tag: tax");
  assert.deepEqual(await page.locator(".tile h3").allTextContents(), ["Butler"]);
}));

test("the directory has its own name, pages, categories and charts", () => visit(DIRECTORY, async (page) => {
  await page.goto("/?gad_source=1");
  await follow(page, "Money and finance");
  await see(page, "Clerk A");
  assert.match(await page.title(), /Harbour Agent Directory$/);
  await follow(page, "Terms");
  await see(page, "<script>alert(1)</script>");
  await audit(page, "terms");
  await follow(page, "how we treat your data");
  await page.waitForURL("/privacy");
  await audit(page, "privacy");
  await follow(page, "Statistics");
  await page.getByText("Growth as a table").click();
  await page.getByRole("row", { name: /^Unsigned 4 100%/ }).waitFor();
  await audit(page, "statistics");
  await follow(page, "Unsigned");
  await page.getByRole("heading", { name: "4 agents" }).waitFor();
}));
