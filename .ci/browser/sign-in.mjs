// People sign in to a private registry at a real OpenID provider.
import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, follow, press, see, visit } from "./browser.mjs";
import { REGISTRY, api, card, publisher } from "./registry.mjs";

const { PROVIDER } = process.env;
const visitor = (steps) => visit(REGISTRY, steps, { expectsRefusals: true, alsoVisits: PROVIDER });
const setClaims = (account, claims) => fetch(`${PROVIDER}/accounts/${account}`, { method: "PUT", body: JSON.stringify(claims) });

async function logIn(page, account, link = "Sign in with single sign-on") {
  await follow(page, link);
  await page.getByLabel("Account").fill(account);
  await press(page, "Continue");
  await page.waitForURL(`${REGISTRY}/**`);
}

test("a member signs in, comes back to the page, sees the team's agent and signs out", () =>
  visitor(async (page) => {
    const site = await publisher();
    site.serveCard(card("Refund Desk", site.origin));
    const { id } = await api(REGISTRY, "/agents", { url: site.origin, team: "payments", visibility: "team" });
    await page.goto(`/agents/${id}?from=mail`);
    await audit(page, "sign-in-provider");
    await logIn(page, "member");
    assert.equal(page.url(), `${REGISTRY}/agents/${id}?from=mail`);
    await see(page, "Refund Desk");
    await page.goto("/sign-in");
    await see(page, "In the team payments it is publish.");
    await audit(page, "sign-in-account");
    await press(page, "Sign out");
    await see(page, "A private registry");
    assert.equal((await page.goto(`/agents/${id}`)).status(), 401);
  }));

test("someone with no grant is told why, and can sign in as someone else", () =>
  visitor(async (page) => {
    await page.goto("/admin");
    await logIn(page, "outsider");
    await see(page, /No grant matches.*visitors/);
    await audit(page, "sign-in-no-grant");
    await logIn(page, "operator", "or as someone else");
    assert.equal(page.url(), `${REGISTRY}/admin`);
    assert.equal((await page.reload()).status(), 200);
  }));

test("leaving a group takes effect at the next sign-in, in every browser", () =>
  visitor(async (first) => {
    await setClaims("leaver", { groups: ["operators", "payments"] });
    await first.goto("/admin");
    await logIn(first, "leaver");
    assert.equal((await first.reload()).status(), 200);
    await setClaims("leaver", { groups: ["payments"] });
    await visitor(async (second) => {
      await second.goto("/");
      await logIn(second, "leaver");
    });
    assert.equal((await first.reload()).status(), 403);
  }));

test("cancelling at the provider leads to a page that says so", () =>
  visitor(async (page) => {
    await page.goto("/");
    await follow(page, "Sign in with single sign-on");
    await press(page, "Cancel");
    await see(page, "The person cancelled.");
  }));
