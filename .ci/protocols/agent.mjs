// An echo agent on @a2a-js/sdk, under one path for each binding. /runs counts its executions.
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import express from "express";

const port = Number(process.argv[2]);
const contexts = new Map();
let runs = 0;

function statusUpdate(taskId, state, message) {
  const update = { taskId, contextId: contexts.get(taskId), status: { state: `TASK_STATE_${state}`, message } };
  return AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON(update));
}

const echo = {
  async execute({ taskId, contextId, task, request }, bus) {
    runs += 1;
    contexts.set(taskId, contextId);
    bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } })));
    if (task) {
      const text = request.message.parts[0].content.value;
      const artifact = { artifactId: "echo", parts: [{ text }, { data: { said: text } }] };
      bus.publish(statusUpdate(taskId, "WORKING"));
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })));
      bus.publish(statusUpdate(taskId, "COMPLETED"));
    } else if (request.message.parts[0].content.value === "Briefly") {
      bus.publish(statusUpdate(taskId, "WORKING", { messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text: "Brief." }] }));
      bus.publish(statusUpdate(taskId, "COMPLETED"));
    } else {
      const question = { messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text: "Echo what?" }] };
      bus.publish(statusUpdate(taskId, "INPUT_REQUIRED", question));
    }
  },
  async cancelTask(taskId, bus) {
    bus.publish(statusUpdate(taskId, "CANCELED"));
  },
};

const app = express();

function mount(path, protocolBinding, streaming) {
  const card = AgentCard.fromJSON({
    name: `JavaScript ${path}`,
    description: "Echoes.",
    version: "1",
    supportedInterfaces: [{ url: `http://127.0.0.1:${port}/${path}`, protocolBinding, protocolVersion: "1.0" }],
    capabilities: { streaming },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "echo", name: "Echo", description: "Echoes.", tags: ["echo"] }],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), echo);
  const endpoint = protocolBinding === "JSONRPC" ? jsonRpcHandler : restHandler;
  app.use(`/${path}/.well-known/agent-card.json`, agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(`/${path}`, endpoint({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
}

app.get("/runs", (_, response) => response.json(runs));
mount("rpc", "JSONRPC", false);
mount("rpc-stream", "JSONRPC", true);
mount("rest", "HTTP+JSON", false);
mount("rest-stream", "HTTP+JSON", true);
app.listen(port, "127.0.0.1");
