// Usage: client.mjs DEMO. @a2a-js/sdk asks the registry, then calls the agent that it names.
import assert from "node:assert/strict";
import { SendMessageRequest, TaskState, verifyAgentCardSignature } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver } from "@a2a-js/sdk/client";

const demo = process.argv[2];
const json = async (url) => (await fetch(url)).json();
const verify = verifyAgentCardSignature(async (kid, jku) => (await json(jku)).keys.find((key) => key.kid === kid));
const resolve = (url) => new DefaultAgentCardResolver().resolve(url);

async function send(url, text) {
  const card = await resolve(url);
  await verify(card);
  const client = await new ClientFactory().createFromAgentCard(card);
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }] };
  return client.sendMessage(SendMessageRequest.fromJSON({ message }));
}

const question = "What is the weather forecast for Lisbon?";
const [best] = (await send(demo, question)).parts[1].content.value.candidates;
assert.equal(best.name, "Skyward Weather");
const task = await send(`${demo}/api/v1/agents/${best.agentId}/`, question);
assert.equal(task.status.state, TaskState.TASK_STATE_COMPLETED);
assert.match(task.artifacts[0].parts[0].content.value, /^Saturday/);

for (const agent of (await json(`${demo}/api/v1/agents`)).results) {
  const card = await resolve(`${demo}/api/v1/agents/${agent.id}/`);
  assert.equal(card.name, agent.name);
  await new ClientFactory().createFromAgentCard(card);
}
console.log("@a2a-js/sdk verifies the registry's card, gets the right agent and calls it");
