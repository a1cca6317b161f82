// Chromium, and what must hold on every page that it opens.
import assert from "node:assert/strict";
import { after } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { ADMIN_TOKEN } from "./registry.mjs";

export const DESKTOP = { width: 1280, height: 860 };
const PHONE = { width: 360, height: 740 };

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    ...["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
    // Real cards name real hosts, which no slip in a page may reach.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ],
});
after(() => browser.close());

/** Runs `steps` in a new browser profile. A console error, a dialog or a request elsewhere fails it. */
export async function visit(base, steps, options = {}) {
  const context = await browser.newContext({ baseURL: base, viewport: DESKTOP, ...options });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("console", (message) => {
    // Chromium logs the status of each refusal, and some steps ask for one.
    const isRefusal = /status of 4\d\d/.test(message.text()) && !/\/static\/|favicon|suggestions/.test(message.location().url);
    if (message.type() === "error" && !(isRefusal && options.expectsRefusals)) faults.push(message.text());
  });
  const sites = [base].concat(options.alsoVisits ?? []);
  page.on("request", (request) => sites.some((site) => request.url().startsWith(`${site}/`)) || faults.push(request.url()));
  try {
    await steps(page);
    assert.deepEqual(faults, []);
  } finally {
    await context.close();
  }
}

export async function signIn(page) {
  await page.goto("/admin");
  await page.getByLabel("API key or admin token").fill(ADMIN_TOKEN);
  await press(page, "Sign in");
  await see(page, "listings wait for a worker");
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const follow = (page, name) => page.getByRole("link", { name }).first().click();
export const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export async function assertFitsPhone(page) {
  await page.setViewportSize(PHONE);
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.ok(width <= PHONE.width, `${page.url()} is ${width} px wide`);
}

/** Holds the page as it stands to axe-core's rules in both themes, and to a phone's width. */
export async function audit(page, name) {
  const { SCREENSHOTS } = process.env;
  const photograph = (kind) => SCREENSHOTS && page.screenshot({ path: `${SCREENSHOTS}/${name}-${kind}.png`, fullPage: true });
  await page.waitForLoadState();
  await page.mouse.move(0, 0);
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await photograph(colorScheme);
    // Only colours differ between the themes.
    const only = colorScheme === "dark" ? { runOnly: ["color-contrast", "link-in-text-block"] } : {};
    const { violations } = await page.evaluate((only) => axe.run({ resultTypes: ["violations"], ...only }), only);
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`);
    assert.deepEqual(found, [], `${name} in the ${colorScheme} theme`);
  }
  await assertFitsPhone(page);
  await photograph("phone");
  await page.setViewportSize(DESKTOP);
}
