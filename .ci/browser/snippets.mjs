// Takes the snippets from agent pages, and runs them as a visitor would.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";
import { KEY, PASSWORD, TOKEN, USER, beside, listBehindGateway } from "./gateway.mjs";
import { DEMO, REGISTRY, card, demoAgent, publisher } from "./registry.mjs";

const RUNNERS = { curl: ["sh", "call.sh"], Python: [process.env.PYTHON, "call.py"], JavaScript: ["node", "call.mjs"] };

const TRUSTED = Object.fromEntries(["CURL_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].map((name) => [name, beside("gateway.pem")]));
const OWN = { API_KEY: KEY, TOKEN, USER, PASSWORD, CERTIFICATE_FILE: beside("caller.pem"), PRIVATE_KEY_FILE: beside("caller.key") };

/** Fills in a snippet's placeholders, `credential` for a lone one, and returns what it prints. */
async function run(page, language, credential = "demo-key") {
  const html = await (await fetch(page)).text();
  const [, escaped] = html.match(new RegExp(`aria-label="${language}"><code>([^<]*)</code>`));
  const code = escaped.replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code));
  const [program, name] = RUNNERS[language];
  writeFileSync(beside(name), code.replace(/YOUR_([A-Z_]*[A-Z])(_\d+)?/g, (_, word) => OWN[word] ?? credential));
  return (await promisify(execFile)(program, [beside(name)], { env: { ...process.env, ...TRUSTED } })).stdout;
}

const SDKS = [["JavaScript", "JAVASCRIPT_AGENT", "1.0"], ["Python 1", "PYTHON_1_AGENT", "1.0"], ["Python 0.3", "PYTHON_0_3_AGENT", "0.3"]];
const AGENTS = SDKS.flatMap(([sdk, variable, protocolVersion]) =>
  [["rpc", "JSONRPC"], ["rest", "HTTP+JSON"]].map(([path, protocolBinding]) => [
    `${sdk} over ${protocolBinding}`,
    { url: `${process.env[variable]}/${path}`, protocolBinding, protocolVersion },
  ]),
);
const ALL_AT_ONCE = ["header", "query", "cookie", "secondCookie", "basic", "certificate"];

// What the card takes, what its first skill takes instead, the page's query, and what the gateway must see.
const CASES = [
  { name: "no credential", ways: [], sent: [] },
  { name: "one key", ways: [["header"]], sent: ["header"] },
  { name: "the first of a choice", ways: [["cookie"], ["bearer"]], sent: ["cookie"] },
  { name: "the second of a choice", ways: [["header"], ["bearer"]], query: "?way=1", sent: ["bearer"] },
  { name: "both", ways: [["header", "oauth"]], sent: ["header", "oauth"] },
  { name: "Basic", ways: [["basic"]], sent: ["basic"] },
  { name: "mutual TLS", ways: [["certificate"]], sent: ["certificate"] },
  { name: "a skill's own", ways: [["header"]], own: [["oauth"]], query: "?skill=refund", sent: ["oauth"] },
  { name: "the card's, beside a skill's own", ways: [["query"]], own: [["bearer"]], sent: ["query"] },
];
// The cases take turns among the agents, and each agent also gets every kind of credential at once.
const RUNS = [
  ...CASES.map((taken, place) => [taken, AGENTS[place % AGENTS.length]]),
  ...AGENTS.map((agent) => [{ name: "six at once", ways: [ALL_AT_ONCE], sent: ALL_AT_ONCE }, agent]),
];
for (const [{ name, ways, own, query = "", sent }, [server, agent]] of RUNS) {
  test(`each snippet calls ${server} with ${name}`, async () => {
    const { id, shown } = await listBehindGateway(agent, ways, own);
    const credential = ["bearer", "oauth"].includes(sent[0]) ? TOKEN : KEY;
    for (const language of Object.keys(RUNNERS)) {
      assert.match(await run(`${REGISTRY}/agents/${id}${query}`, language, credential), /Echo what\?/, language);
      assert.deepEqual(shown.splice(0), [sent], language);
    }
  });
}

// 1.0 over JSON-RPC, 0.3 over HTTP+JSON, and one that takes a key.
for (const name of ["Skyward Weather", "Lintel Code Review", "Ledgerline Invoices"]) {
  for (const language of Object.keys(RUNNERS)) {
    test(`${language} calls ${name}`, async () => {
      const printed = await run(`${DEMO}/agents/${(await demoAgent(name)).id}`, language);
      assert.match(printed, /artifacts/);
      // The JavaScript SDK prints the state as its number.
      assert.match(printed, /completed|state: 3\b/i);
    });
  }
}

for (const location of ["header", "query"]) {
  test(`a hostile card's text arrives as text, with a key in the ${location}`, async () => {
    const site = await publisher();
    const text = `'; exit 1; '" + process.exit(1) + "\\\\' $(exit 1) \`exit 1\` \${x} {x}\n\u001b[2J\u2028\u202e\\`;
    const hostile = card(text, `${site.origin}/rpc/'$(exit)'/[1-2]`, [{ id: "a", name: text, description: text, tags: ["a"], examples: [text] }]);
    const name = location === "query" ? `k'"$(exit 1)` : "X-Key";
    const securitySchemes = { key: { apiKeySecurityScheme: { location, name } } };
    site.serveCard({ ...hostile, securitySchemes, securityRequirements: [{ schemes: { key: { list: [] } } }] });
    const { id, card: listed } = await site.register();
    for (const language of Object.keys(RUNNERS)) {
      assert.match(await run(`${REGISTRY}/agents/${id}`, language), /Heard/);
      const { call, url, headers } = site.calls.findLast(({ call }) => call.method === "SendMessage");
      assert.equal(call.params.message.parts[0].text, listed.skills[0].examples[0], language);
      assert.equal(decodeURIComponent(url.pathname), "/rpc/'$(exit)'/[1-2]", language);
      assert.equal(location === "query" ? url.searchParams.get(name) : headers["x-key"], "demo-key", language);
    }
  });
}
