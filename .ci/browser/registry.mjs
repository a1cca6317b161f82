// The two registries under test, and loopback publishers for the one that starts empty.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";

export const { DEMO, REGISTRY, AGENTDEX_ADMIN_TOKEN: ADMIN_TOKEN } = process.env;

export async function api(base, path, body) {
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  const response = await fetch(`${base}/api/v1${path}`, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) });
  return response.json();
}

export async function eventually(what, find) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await setTimeout(200)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`it never happened: ${what}`);
}

/** One of the demo's agents, once it has been probed. */
export function demoAgent(name) {
  return eventually(`${name} is probed`, async () => {
    const { results } = await api(DEMO, `/agents?${new URLSearchParams({ name })}`);
    return results.find((agent) => agent.health.status !== "unchecked");
  });
}

let hosts = 0;

/** A site on an address of its own. It serves `files`, and answers a POST as an agent does. */
export async function publisher() {
  const site = { files: {}, calls: [] };
  const server = createServer(async (request, response) => {
    let body = site.files[request.url];
    if (request.method === "POST") {
      const call = JSON.parse(Buffer.concat(await request.toArray()));
      site.calls.push({ call, url: new URL(request.url, site.origin), headers: request.headers });
      const message = { messageId: "1", role: "ROLE_AGENT", parts: [{ text: "Heard." }] };
      const outcome = call.method === "SendMessage" ? { result: { message } } : { error: { code: -32001, message: "No such task" } };
      body = JSON.stringify({ jsonrpc: "2.0", id: call.id, ...outcome });
    }
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(body);
  });
  const host = `127.0.1.${++hosts}`;
  await once(server.listen(0, host).unref(), "listening");
  site.origin = `http://${host}:${server.address().port}`;
  site.serveCard = (card) => (site.files["/.well-known/agent-card.json"] = Buffer.isBuffer(card) ? card : JSON.stringify(card));
  site.register = () => api(REGISTRY, "/agents", { url: site.origin });
  return site;
}

export function card(name, url, skills = [{ id: "tides", name: "Tide times", description: "Tells the next tide.", tags: ["sea"] }]) {
  return {
    name,
    description: "Knows the sea.",
    version: "1.0.0",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: {},
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills,
  };
}
