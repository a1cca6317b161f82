// Usage: client.mjs DEMO. @a2a-js/sdk asks the registry, then calls the agent that it names.
import assert from "node:assert/strict";
import { SendMessageRequest, TaskState, verifyAgentCardSignature } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";

const demo = process.argv[2];
const json = async (url) => (await fetch(url)).json();
const verify = verifyAgentCardSignature(async (kid, jku) => (await json(jku)).keys.find((key) => key.kid === kid));
const listingUrl = (id) => `${demo}/api/v1/agents/${id}/`;
const resolve = (url) => new DefaultAgentCardResolver().resolve(url);

async function send(url, text, factory = new ClientFactory()) {
  const client = await factory.createFromUrl(url);
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }] };
  return client.sendMessage(SendMessageRequest.fromJSON({ message }));
}

const question = "What is the weather forecast for Lisbon?";
await verify(await resolve(demo));
const [best] = (await send(demo, question)).parts[1].content.value.candidates;
assert.equal(best.name, "Skyward Weather");
await verify(await resolve(listingUrl(best.agentId)));
const task = await send(listingUrl(best.agentId), question);
assert.equal(task.status.state, TaskState.TASK_STATE_COMPLETED);
assert.match(task.artifacts[0].parts[0].content.value, /^Saturday/);

const [older] = (await send(demo, "Convert dollars to euros")).parts[1].content.value.candidates;
assert.equal(older.interface.protocolVersion, "0.3");
const transports = [new JsonRpcTransportFactory({ legacyCompat: { enabled: true } })];
const conversion = await send(listingUrl(older.agentId), "250 dollars", new ClientFactory({ transports }));
assert.equal(conversion.status.state, TaskState.TASK_STATE_COMPLETED);

for (const agent of (await json(`${demo}/api/v1/agents`)).results) {
  const card = await resolve(listingUrl(agent.id));
  assert.equal(card.name, agent.name);
  await new ClientFactory().createFromAgentCard(card);
}
console.log("@a2a-js/sdk verifies the registry's card, gets the right agent and calls it");
