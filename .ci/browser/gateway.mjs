// A gateway that checks credentials in front of an agent, as a company's would, and serves its card.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { card, publisher } from "./registry.mjs";

const HOST = "127.0.1.200";
const EXTENSION = "https://extensions.test/audit/v1";

export const [KEY, TOKEN, USER, PASSWORD] = ["k3y+1/==", "t0ken.2", "zoë", "open: sesame"];

/** @param {string} name @returns {string} The path of a file beside this script. */
export const beside = (name) => new URL(name, import.meta.url).pathname;

/** @param {string} location @param {string} name */
const apiKey = (location, name) => ({ apiKeySecurityScheme: { location, name } });
/** @param {http.IncomingMessage} request */
const hasToken = ({ headers }) => headers.authorization === `Bearer ${TOKEN}`;
/** @param {string} name @returns {(request: http.IncomingMessage) => boolean} */
const hasCookie = (name) => ({ headers }) => Boolean(headers.cookie?.split("; ").includes(`${name}=${KEY}`));

/** @type {Record<string, [object, (request: http.IncomingMessage) => boolean]>} Each scheme, and its check. */
const SCHEMES = {
  header: [apiKey("header", "X-Key"), ({ headers }) => headers["x-key"] === KEY],
  query: [apiKey("query", "key"), ({ url }) => new URL(url, `http://${HOST}`).searchParams.getAll("key").join() === KEY],
  cookie: [apiKey("cookie", "session"), hasCookie("session")],
  secondCookie: [apiKey("cookie", "tenant"), hasCookie("tenant")],
  bearer: [{ httpAuthSecurityScheme: { scheme: "Bearer" } }, hasToken],
  oauth: [{ oauth2SecurityScheme: { flows: { clientCredentials: { tokenUrl: "https://id.test/token", scopes: {} } } } }, hasToken],
  basic: [{ httpAuthSecurityScheme: { scheme: "Basic" } }, ({ headers }) => headers.authorization === `Basic ${Buffer.from(`${USER}:${PASSWORD}`).toString("base64")}`],
  certificate: [{ mtlsSecurityScheme: {} }, ({ socket }) => socket.authorized],
};

/** @param {string[][]} ways */
const requirements = (ways) => ways.map((way) => ({ schemes: Object.fromEntries(way.map((name) => [name, { list: [] }])) }));

/**
 * Lists `agent` behind a gateway, which requires its URL's query, an extension and any one of `ways`. The skill `refund` takes `ownWays`.
 * @param {{url: string, protocolBinding: string, protocolVersion: string}} agent
 * @param {string[][]} ways
 * @param {string[][]} [ownWays]
 * @returns {Promise<{id: string, shown: string[][]}>} The listing, and the schemes that each message met.
 */
export async function listBehindGateway(agent, ways, ownWays = []) {
  const names = [...new Set([...ways, ...ownWays].flat())];
  const shown = [];
  const relay = async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const met = names.filter((name) => SCHEMES[name][1](request));
    const asked = body.includes("Refund me") && ownWays.length ? ownWays : ways;
    const extensions = request.headers[agent.protocolVersion === "1.0" ? "a2a-extensions" : "x-a2a-extensions"];
    const isMessage = /Refund me|Hello/.test(body);
    if (asked.length && !asked.some((way) => way.every((name) => met.includes(name)))) return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    if (isMessage && extensions !== EXTENSION) return response.writeHead(400).end();
    if (new URL(request.url, `http://${HOST}`).searchParams.get("code") !== "abc") return response.writeHead(404).end();
    if (isMessage) shown.push(met);
    const path = request.url.split("?")[0].replace(/^\/a2a\/?/, "");
    const passed = http.request(`${agent.url}/${path}`, { method: request.method, headers: request.headers, agent: false }).end(body);
    const [answer] = await once(passed, "response");
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  };
  const isSecure = names.includes("certificate");
  const [cert, key, ca] = ["gateway.pem", "gateway.key", "caller.pem"].map((name) => readFileSync(beside(name)));
  const server = isSecure ? https.createServer({ cert, key, ca, requestCert: true }, relay) : http.createServer(relay);
  await once(server.listen(0, HOST).unref(), "listening");

  const site = await publisher();
  const url = `${isSecure ? "https" : "http"}://${HOST}:${server.address().port}/a2a?code=abc${names.includes("query") ? "&key=PUT_KEY_HERE" : ""}`;
  const skill = (id, example) => ({ id, name: id, description: "Echoes.", tags: ["echo"], examples: [example] });
  site.serveCard({
    ...card("Guarded", url, [{ ...skill("refund", "Refund me"), securityRequirements: requirements(ownWays) }, skill("greet", "Hello")]),
    supportedInterfaces: [{ ...agent, url }],
    capabilities: { extensions: [{ uri: EXTENSION, required: true }, { uri: "https://extensions.test/optional" }] },
    securitySchemes: Object.fromEntries(names.map((name) => [name, SCHEMES[name][0]])),
    securityRequirements: requirements(ways),
  });
  return { id: (await site.register()).id, shown };
}
