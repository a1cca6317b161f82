// A team's member lists an agent for the team alone, and then shows it to everyone.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertFitsPhone, audit, follow, press, see, visit } from "./browser.mjs";
import { REGISTRY, api, card, publisher } from "./registry.mjs";

test("a team publishes, labels and shows an agent", () => visit(REGISTRY, async (page) => {
  const site = await publisher();
  site.serveCard(card("Payroll Desk", `${site.origin}/rpc`));
  const { token } = await api(REGISTRY, "/admin/keys", { name: "a member", scope: "publish", teams: ["people", "finance"] });
  await page.goto("/teams");
  await page.getByLabel("API key or admin token").fill(token);
  await press(page, "Sign in");
  await follow(page, "Add an agent");
  await page.getByLabel("Domain, endpoint or card URL").fill(site.origin);
  await press(page, "Check it");
  await page.getByRole("combobox", { name: "Team" }).selectOption("people");
  await page.getByLabel("Only its team").check();
  await page.getByLabel("Labels").fill("env:prod, region = EU");
  await audit(page, "team-publish");
  await press(page, "Register this agent");
  await follow(page, "The team’s agents");
  await see(page, "Team only");
  await audit(page, "team");
  await assertFitsPhone(page);
  const name = await page.getByRole("link", { name: "Payroll Desk", exact: true }).boundingBox();
  assert.ok(name.width > name.height, "the name is squeezed into a column");

  const found = async () => (await (await fetch(`${REGISTRY}/api/v1/agents?team=people`)).json()).total;
  assert.equal(await found(), 0);
  await follow(page, "Manage Payroll Desk");
  await page.getByText("Team, labels and who may see it").click();
  await audit(page, "team-manage");
  await page.getByLabel("Everyone who can read").check();
  await press(page, "Save");
  await see(page, "was saved");
  assert.equal(await found(), 1);
}, { expectsRefusals: true }));
