// "Try it" against scripted agents: credentials, lost tasks, slow and long answers, and no network.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { audit, follow, press, see, signIn, visit } from "./browser.mjs";
import { REGISTRY, card, eventually, publisher } from "./registry.mjs";

const REFUSED = { expectsRefusals: true };
const NO_SUCH_TASK = { error: { code: -32001, message: "Task not found" } };

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{method: string, params: object, headers: object, response: import("node:http").ServerResponse}} Call */

/** @param {string} text */
const said = (text) => ({ messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text }] });
/** @param {string} state @param {string} [text] @param {object} [more] */
const task = (state, text, more) => ({ result: { task: { id: "t1", contextId: "c1", status: { state: `TASK_STATE_${state}`, message: text && said(text) }, ...more } } });

/**
 * Lists an agent that answers each message as `script` says. A script that returns nothing writes its own answer.
 * @param {(call: Call) => object | void} script
 * @param {object} [members] Members of the card.
 * @returns {Promise<{path: string, calls: Call[]}>} Its console, and the messages that it got.
 */
async function agent(script, members) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const call = { ...JSON.parse(Buffer.concat(await request.toArray())), headers: request.headers, response };
    const answer = { GetTask: NO_SUCH_TASK, CancelTask: task("CANCELED") }[call.method] ?? (call.method.startsWith("Send") ? calls.push(call) && script(call) : NO_SUCH_TASK);
    if (answer) response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id: call.id, ...answer }));
  });
  server.on("connection", (socket) => socket.unref());
  await once(server.listen(0, "127.0.1.201").unref(), "listening");
  const site = await publisher();
  site.serveCard({ ...card("Scripted", `http://127.0.1.201:${server.address().port}/`), ...members });
  return { path: `/agents/${(await site.register()).id}/try`, calls };
}

/** @param {Page} page @param {string} path */
async function open(page, path) {
  await signIn(page);
  await page.goto(path);
}

/** @param {Page} page @param {string} text @param {string} [button] */
async function send(page, text, button = "Send") {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await press(page, button);
}

for (const javaScriptEnabled of [true, false]) {
  const mode = javaScriptEnabled ? "" : ", with no JavaScript";

  test(`an answer in the history shows, and a file keeps its address${mode}`, () => visit(REGISTRY, async (page) => {
    const history = [{ role: "ROLE_USER", parts: [{ text: "Tide?" }] }, said("High at noon.")];
    const artifacts = [{ artifactId: "a", parts: [{ url: "s3://tides/june.pdf", filename: "june.pdf" }, { url: "javascript:alert(1)" }] }];
    await open(page, (await agent(() => task("COMPLETED", undefined, { history, artifacts }))).path);
    await send(page, "Tide?");
    await see(page.getByRole("log"), "High at noon.");
    await see(page.getByRole("log"), "s3://tides/june.pdf");
    assert.equal(await page.getByRole("log").getByRole("link").count(), 0);
  }, { javaScriptEnabled, ...REFUSED }));

  test(`a lost task is left, and a conversation starts again${mode}`, () => visit(REGISTRY, async (page) => {
    const { path, calls } = await agent(({ params }) => (params.message.taskId ? NO_SUCH_TASK : task("INPUT_REQUIRED", "Which harbour?")));
    const reply = javaScriptEnabled ? "Reply" : "Send";
    await open(page, path);
    await send(page, "Tide?");
    await see(page, "Which harbour?");
    await send(page, "Porto", reply);
    await see(page, "the agent has lost it");
    await press(page, "Send");
    await eventually("it is sent again", () => calls.length === 3);
    await see(page.locator(".turn").last(), "Which harbour?");
    await follow(page, "New conversation");
    await page.locator(".turn").first().waitFor({ state: "detached" });
    await send(page, "Wind?");
    await see(page, "Which harbour?");
    const sent = calls.map(({ params: { message } }) => [message.parts[0].text, message.taskId, message.contextId].join());
    assert.deepEqual(sent, ["Tide?,,", "Porto,t1,c1", "Porto,,c1", "Wind?,,"]);
  }, { javaScriptEnabled, ...REFUSED }));
}

test("each credential has a field of its own, and goes to its own place", () => visit(REGISTRY, async (page) => {
  const needs = (...names) => ({ schemes: Object.fromEntries(names.map((name) => [name, { list: [] }])) });
  const skill = (id, ...securityRequirements) => ({ id, name: id, description: "Tells.", tags: ["sea"], examples: [`Ask about ${id}`], securityRequirements });
  const { path, calls } = await agent(() => task("COMPLETED", `Answer ${calls.length}.`), {
    securitySchemes: { key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } }, jwt: { httpAuthSecurityScheme: { scheme: "bearer" } } },
    securityRequirements: [needs("key"), needs("jwt")],
    skills: [skill("Tides"), skill("Berths", needs("key", "jwt"))],
  });
  await open(page, path);
  await page.getByLabel("Token jwt").fill("t0ken");
  await send(page, "Tide?");
  await see(page, "Answer 1.");

  await follow(page, "Berths");
  await see(page, "takes a bearer token (jwt) and an API key (key).");
  await page.getByLabel("Token jwt").fill("t0ken");
  await page.getByLabel("API key key").fill("clé");
  await follow(page, "Ask about Berths");
  await press(page, "Send");
  await see(page, "not ASCII");
  await page.getByLabel("API key key").fill("k3y");
  await press(page, "Send");
  await see(page, "Answer 2.");
  assert.deepEqual(calls.map(({ headers }) => [headers["x-key"], headers.authorization]), [[undefined, "Bearer t0ken"], ["k3y", "Bearer t0ken"]]);
  await audit(page, "console-credentials");

  await follow(page, "Overview");
  await follow(page, "With a bearer token");
  await see(page.getByRole("group", { name: "curl" }), "authorization: Bearer YOUR_CREDENTIAL");
  await audit(page, "snippets-choice");
  await follow(page, "Code for this skill");
  await see(page.getByRole("group", { name: "curl" }), "X-Key: YOUR_API_KEY");
}, REFUSED));

test("an agent that says nothing can be left at once", () => visit(REGISTRY, async (page) => {
  const { path, calls } = await agent(() => (calls.length > 1 ? task("COMPLETED", "Awake.") : undefined));
  await open(page, path);
  await send(page, "Tide?");
  await eventually("the message arrives", () => calls.length);
  await press(page, "Cancel task");
  await see(page, "it may still be at work");
  calls[0].response.destroy();
  await send(page, "Hello?");
  await see(page, "Awake.");
}, REFUSED));

test("a long answer leaves Cancel in view, the page in place and the next message as typed", () => visit(REGISTRY, async (page) => {
  const { path, calls } = await agent(({ response }) => void response.writeHead(200, { "content-type": "text/event-stream" }), { capabilities: { streaming: true } });
  const emit = (event) => calls[0].response.write(`data: ${JSON.stringify(event)}\n\n`);
  const [box, cancel] = [page.getByLabel("Message", { exact: true }), page.getByRole("button", { name: "Cancel task" })];
  await open(page, path);
  await send(page, "Tides for a year?");
  await eventually("the message arrives", () => calls.length);
  await box.fill("And the winds?");
  for (let day = 1; day <= 100; day++) emit(task("WORKING", `Day ${day}.`));
  await see(page, "Day 100.");
  const { y, height } = await cancel.boundingBox();
  assert.ok(y >= 0 && y + height <= page.viewportSize().height, `Cancel is at ${y}`);
  assert.ok(await page.getByRole("log").evaluate((log) => log.scrollTop > 0), "the transcript follows its end");
  await audit(page, "console-streaming");

  await page.getByRole("log").focus();
  await page.evaluate(() => scrollTo(0, 0));
  emit(task("COMPLETED"));
  await cancel.waitFor({ state: "hidden" });
  calls[0].response.end();
  assert.deepEqual([await page.evaluate(() => scrollY), await box.inputValue()], [0, "And the winds?"]);
}, { viewport: { width: 360, height: 740 }, ...REFUSED }));

test("with no network it says so, and keeps the message", () => visit(REGISTRY, async (page) => {
  await open(page, (await agent(() => task("COMPLETED", "High at noon."))).path);
  // Chromium logs the request that fails.
  page.removeAllListeners("console");
  await page.context().setOffline(true);
  await send(page, "Tide?");
  await see(page, "The registry could not be reached");
  await page.context().setOffline(false);
  await press(page, "Send");
  await see(page, "High at noon.");
}, REFUSED));

test("an internal agent takes the registry's key, and the page says which key that is", () => visit(REGISTRY, async (page) => {
  const { path } = await agent(() => task("COMPLETED"));
  await page.goto(path);
  await see(page, "This agent is on an internal network.");
  await send(page, "Tide?");
  await see(page.getByRole("log"), "the registry's own API key");
  await audit(page, "console-internal");
}, REFUSED));
