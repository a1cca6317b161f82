// A registry behind nginx, with TLS and a path prefix. `visit` fails on any request outside that path.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { get } from "node:https";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { follow, press, see, visit } from "./browser.mjs";
import { ADMIN_TOKEN, REGISTRY, card } from "./registry.mjs";

const { AGENTDEX, CERTIFICATE, PROVIDER } = process.env;
const OWN_CERTIFICATE = { ignoreHTTPSErrors: true, expectsRefusals: true };

// The agent holds its last event back until the browser has shown the first.
const gate = new EventTarget();
const agent = createServer(async (request, response) => {
  const answer = (body) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
  if (request.method === "GET") return answer({ ...card("Tides", origin), capabilities: { streaming: true } });
  const { id, method } = await json(request);
  if (method !== "SendStreamingMessage") return answer({ jsonrpc: "2.0", id, error: { code: -32001, message: "No such task" } });
  const send = (result) => response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`);
  const status = (state, text) => ({ state, message: { messageId: state, role: "ROLE_AGENT", parts: [{ text }] } });
  response.writeHead(200, { "content-type": "text/event-stream" });
  send({ task: { id: "t", contextId: "c", status: status("TASK_STATE_WORKING", "Looking at the moon.") } });
  await once(gate, "open");
  send({ statusUpdate: { taskId: "t", contextId: "c", status: status("TASK_STATE_COMPLETED", "High tide is at noon.") } });
  response.end();
});
await once(agent.listen(0, "127.0.0.1").unref(), "listening");
const origin = `http://127.0.0.1:${agent.address().port}`;

async function assertGuardedSession(page) {
  const session = (await page.context().cookies(REGISTRY)).find(({ name }) => name === "agentdex_session");
  assert.deepEqual([session.secure, session.httpOnly, session.path], [true, true, "/registry"]);
}

async function signInWithToken(page) {
  await page.goto(`${REGISTRY}/admin`);
  await page.locator("[name=token]").evaluate((field) => field.closest("details")?.setAttribute("open", ""));
  await page.locator("[name=token]").fill(ADMIN_TOKEN);
  await page.locator("[name=token]").press("Enter");
  await page.waitForURL(`${REGISTRY}/admin**`);
  await see(page, "Sign out");
}

test("the command line lists an agent", async () => {
  const env = { AGENTDEX_SERVER: REGISTRY, AGENTDEX_TOKEN: ADMIN_TOKEN, SSL_CERT_FILE: CERTIFICATE };
  const { stdout } = await promisify(execFile)(AGENTDEX, ["add", origin], { env });
  assert.ok(stdout.includes(`Tides (${REGISTRY}/agents/tides-`), stdout);
});

test("a token signs in, with a Secure cookie for the prefix alone, and out again", () => visit(REGISTRY, async (page) => {
  await signInWithToken(page);
  await assertGuardedSession(page);
  await press(page, "Sign out");
  await page.waitForURL(`${REGISTRY}/`);
  assert.deepEqual((await page.context().cookies(REGISTRY)).filter(({ name }) => name === "agentdex_session"), []);
}, OWN_CERTIFICATE));

test("the company's provider signs in, and leads back", () => visit(REGISTRY, async (page) => {
  await page.goto(`${REGISTRY}/sign-in?next=/crawler`);
  await follow(page, "Sign in with single sign-on");
  await page.getByLabel("Account").fill("member");
  await press(page, "Continue");
  await page.waitForURL(`${REGISTRY}/crawler`);
  await assertGuardedSession(page);
}, { ...OWN_CERTIFICATE, alsoVisits: PROVIDER }));

test("suggestions lead to an agent, whose answer arrives while it is streamed", () => visit(REGISTRY, async (page) => {
  await signInWithToken(page);
  await page.goto(`${REGISTRY}/`);
  await page.locator(".search [name=q]").first().fill("Tide");
  await page.getByRole("option").filter({ hasText: "agent" }).first().click();
  await follow(page, "Try it");
  await page.getByLabel("Message").fill("When is high tide?");
  await press(page, "Send");
  await see(page.getByRole("log"), "Looking at the moon.");
  gate.dispatchEvent(new Event("open"));
  await see(page.getByRole("log"), "High tide is at noon.");
}, OWN_CERTIFICATE));

test("the API's reference loads its document", () => visit(REGISTRY, async (page) => {
  await page.goto(`${REGISTRY}/docs`);
  await see(page, "Register an agent");
}, OWN_CERTIFICATE));

test("each address has a rate limit of its own, which no header of its own evades", async () => {
  const ca = readFileSync(CERTIFICATE);
  async function statusFor(localAddress, claimed) {
    const request = get(`${REGISTRY}/api/v1/stats`, { ca, localAddress, headers: { "x-forwarded-for": claimed } });
    const [response] = await once(request, "response");
    return response.resume().statusCode;
  }
  let allowed = 0;
  while (allowed < 250 && (await statusFor("127.0.0.2", `127.0.9.${allowed}`)) === 200) allowed++;
  assert.ok(allowed >= 60 && allowed < 250, `${allowed} requests were allowed`);
  assert.equal(await statusFor("127.0.0.3", "127.0.0.2"), 200);
});
