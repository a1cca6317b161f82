// Usage: node provider.mjs PORT REGISTRY_URL. An OpenID provider on loopback, for the sign-in checks.
//
// A person signs in by typing an account's name. PUT /accounts/NAME replaces that account's claims.
// The client `job` gets access tokens with its credentials, and MCP clients register themselves.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, registry] = process.argv.slice(2);
const issuer = `http://127.0.0.1:${port}`;
const SECRET = "a-secret-for-these-checks-only";

const accounts = {
  member: { groups: ["staff", "payments"] },
  operator: { groups: ["operators"] },
  outsider: { groups: ["visitors"] },
};

const LOGIN_PAGE = `<!doctype html><html lang="en"><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Account <input name="account"></label>
<button>Continue</button> <button name="cancel" value="1">Cancel</button></form>`;

const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const provider = new Provider(issuer, {
  jwks: { keys: [key] },
  cookies: { keys: [randomUUID()] },
  clients: [
    { client_id: "agentdex", client_secret: SECRET, redirect_uris: [`${registry}/sign-in/callback`] },
    { client_id: "job", client_secret: SECRET, grant_types: ["client_credentials"], response_types: [], redirect_uris: [] },
  ],
  pkce: { required: () => true },
  scopes: ["openid", "offline_access", "agents"],
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@corp.example`, email_verified: true, ...accounts[sub] }),
  }),
  extraTokenClaims: (_, token) => accounts[token.accountId],
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ audience, scope: "agents", accessTokenFormat: "jwt" }),
    },
  },
});

/** Shows the login page, and consents to whatever the client asked for. */
async function interact(request, response) {
  const { prompt, params, session } = await provider.interactionDetails(request, response);
  const finish = (result) => provider.interactionFinished(request, response, result);
  if (prompt.name === "consent") {
    const grant = new provider.Grant({ accountId: session.accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    if (params.resource) grant.addResourceScope(params.resource, params.scope);
    return finish({ consent: { grantId: await grant.save() } });
  }
  if (request.method === "GET") return response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_PAGE);
  const form = new URLSearchParams(await text(request));
  if (form.has("cancel")) return finish({ error: "access_denied", error_description: "The person cancelled." });
  return finish({ login: { accountId: form.get("account") } });
}

const protocol = provider.callback();
createServer(async (request, response) => {
  const [, section, name] = request.url.split("/");
  try {
    if (section === "interaction") return await interact(request, response);
    if (section !== "accounts") return await protocol(request, response);
    accounts[name] = JSON.parse(await text(request));
    response.end();
  } catch (error) {
    response.writeHead(400).end(String(error));
  }
}).listen(port, "127.0.0.1");
