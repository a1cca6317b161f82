// Takes the snippets from agent pages, and runs them as a visitor would.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { DEMO, REGISTRY, card, demoAgent, publisher } from "./registry.mjs";

const RUNNERS = { curl: ["sh", "call.sh"], Python: [process.env.PYTHON, "call.py"], JavaScript: ["node", "call.mjs"] };

async function run(page, language) {
  const html = await (await fetch(page)).text();
  const [, escaped] = html.match(new RegExp(`aria-label="${language}"><code>([^<]*)</code>`));
  const code = escaped.replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code));
  const [program, name] = RUNNERS[language];
  const file = fileURLToPath(new URL(name, import.meta.url));
  writeFileSync(file, code.replace("YOUR_CREDENTIAL", "demo-key"));
  return (await promisify(execFile)(program, [file])).stdout;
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
