// Usage: sdk_agent.mjs serve PORT BINDING TRAIT, or sdk_agent.mjs call URL. An agent or a client on @a2a-js/sdk.
import { appendFileSync } from "node:fs";
import { AgentCard, Message, SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import express from "express";

const EXTENSION = "urn:example:needed";
const message = (role, text) => ({ messageId: crypto.randomUUID(), role, parts: [{ text }] });

function serve(port, protocolBinding, trait) {
  const card = AgentCard.fromJSON({
    name: "JavaScript",
    description: "Answers.",
    version: "1",
    supportedInterfaces: [{ url: `http://127.0.0.1:${port}/a2a`, protocolBinding, protocolVersion: "1.0" }],
    capabilities: { extensions: trait === "extension" ? [{ uri: EXTENSION, required: true }] : [] },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "answer", name: "Answer", description: "Answers.", tags: ["test"] }],
  });
  const executor = {
    async execute(_, bus) {
      appendFileSync(process.env.RUNS, "run\n");
      bus.publish(AgentEvent.message(Message.fromJSON(message("ROLE_AGENT", "Sunny in Oslo"))));
      bus.finished();
    },
  };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const app = express();
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  if (trait === "no-lookup") {
    // The SDK has no error of its own for an unknown method, so a gateway takes the look-up away.
    const unknown = { jsonrpc: "2.0", id: 1, error: { code: -32601, message: "Method not found" } };
    app.get(/\/tasks\//, (_, response) => response.sendStatus(404));
    app.use(express.json(), (request, response, next) => (request.body?.method === "GetTask" ? response.json(unknown) : next()));
  }
  const endpoint = protocolBinding === "JSONRPC" ? jsonRpcHandler : restHandler;
  app.use("/a2a", endpoint({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  app.listen(Number(port), "127.0.0.1");
}

async function call(url) {
  const client = await new ClientFactory().createFromUrl(url);
  const request = SendMessageRequest.fromJSON({ message: message("ROLE_USER", "Weather?") });
  console.log(JSON.stringify(await client.sendMessage(request, { serviceParameters: { "A2A-Extensions": EXTENSION } })));
}

const [command, ...rest] = process.argv.slice(2);
await { serve, call }[command](...rest);
