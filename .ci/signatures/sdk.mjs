// The JS SDK as a command: `sign KEY CARD`, `verify JWKS CARD...`, or `resolve JWKS CARD...`, which
// verifies what the client's card resolver makes of each card.
import { readFileSync } from "node:fs";
import { generateAgentCardSignature, verifyAgentCardSignature } from "@a2a-js/sdk";
import { DefaultAgentCardResolver } from "@a2a-js/sdk/client";
import { importJWK } from "jose";

const [command, keyFile, ...cardFiles] = process.argv.slice(2);
const load = (path) => JSON.parse(readFileSync(path, "utf8"));
// The verifier logs each signature that it passes over.
console.debug = () => {};

function resolve(path) {
  const fetchImpl = async () => Response.json(load(path));
  return new DefaultAgentCardResolver({ fetchImpl }).resolve("http://127.0.0.1");
}

if (command === "sign") {
  const jwk = load(keyFile);
  const sign = generateAgentCardSignature(await importJWK(jwk), { kid: jwk.kid, alg: jwk.alg, typ: "JOSE" });
  console.log(JSON.stringify(await sign(load(cardFiles[0]))));
} else {
  const verify = verifyAgentCardSignature((kid) => importJWK(load(keyFile).keys.find((key) => key.kid === kid)));
  for (const path of cardFiles) {
    const card = command === "resolve" ? await resolve(path) : load(path);
    console.log(await verify(card).then(() => "accepted", () => "rejected"));
  }
}
