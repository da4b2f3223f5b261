// Uses an MCP server through an official client, and prints what it saw as JSON.
// Usage: node drive.js sdk|client PROTOCOL_VERSION CLIENT_NAME ROOT COMMAND [ARGUMENT...]
import { pathToFileURL } from "node:url";

const [generation, version, name, root, command, ...args] = process.argv.slice(2);
const DECISIONS = "copilot://decisions";
const NEWEST = "2026-07-28";

const info = { name, version: "1.0.0" };
const server = { command, args, env: /** @type {Record<string, string>} */ (process.env) };
const capabilities = { roots: {} };
const listRoots = () => ({ roots: [{ uri: pathToFileURL(root).href }] });

/** @typedef {(notice: {params: {uri: string}}) => void} OnUpdate */

/** @param {OnUpdate} onUpdate */
async function firstGeneration(onUpdate) {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const types = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(types.ListRootsRequestSchema, listRoots);
  client.setNotificationHandler(types.ResourceUpdatedNotificationSchema, onUpdate);

  // This client has no setting for the version that it asks for.
  const transport = new StdioClientTransport(server);
  const send = transport.send.bind(transport);
  transport.send = (message) =>
    send(
      "method" in message && message.method === "initialize"
        ? { ...message, params: { ...message.params, protocolVersion: version } }
        : message,
    );
  let agreed;
  const setProtocolVersion = (/** @type {string} */ answer) => (agreed = answer);
  await client.connect(Object.assign(transport, { setProtocolVersion }));
  await client.subscribeResource({ uri: DECISIONS });
  return { client, agreed };
}

/** @param {OnUpdate} onUpdate */
async function secondGeneration(onUpdate) {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const asked =
    version === NEWEST
      ? { versionNegotiation: { mode: { pin: version } } }
      : { supportedProtocolVersions: [version] };
  const client = new Client(info, { capabilities, ...asked });
  client.setRequestHandler("roots/list", listRoots);
  client.setNotificationHandler("notifications/resources/updated", onUpdate);
  await client.connect(new StdioClientTransport(server));
  await (version === NEWEST
    ? client.listen({ resourceSubscriptions: [DECISIONS] })
    : client.subscribeResource({ uri: DECISIONS }));
  return { client, agreed: client.getNegotiatedProtocolVersion() };
}

/** @type {OnUpdate} */
let onUpdate = () => {};
const updated = new Promise((resolve) => (onUpdate = (notice) => resolve(notice.params.uri)));
const connect = generation === "sdk" ? firstGeneration : secondGeneration;
const { client, agreed } = await connect(onUpdate);
/** @type {string[]} */
const errors = [];
client.onerror = (/** @type {Error} */ error) => errors.push(error.message);

/** @type {(tool: string, input: Record<string, unknown>) => Promise<any>} */
const call = async (tool, input) =>
  (await client.callTool({ name: tool, arguments: input })).structuredContent;

const { tools } = await client.listTools();
const { resources } = await client.listResources();
const card = { title: "Payment retries", content: "Three times, with backoff." };
const { cardId, projectName } = await call("contextmanager_save_card", card);
const read = await call("contextmanager_get_knowledge_card", { id: cardId });
const { results } = await call("contextmanager_search_knowledge", { query: "retry payment" });
const refused = await call("contextmanager_save_card", { title: "No content" });
const unknownToolCode = await call("dance", {}).catch((error) => error.code);
await call("copilot.decision", { what: "Use SQLite", why: "One file" });
const [resource] = (await client.readResource({ uri: DECISIONS })).contents;
const { decisions } = JSON.parse("text" in resource ? resource.text : "{}");

/** @type {(items: Record<string, unknown>[], key: string) => unknown[]} */
const column = (items, key) => items.map((item) => item[key]);
const seen = {
  version: agreed,
  tools: column(tools, "name"),
  resources: column(resources, "uri"),
  project: projectName,
  origin: read.card.origin,
  found: column(results, "title"),
  refusal: refused.error.kind,
  unknownToolCode,
  decisions: column(decisions, "what"),
  updated: await updated,
  errors,
};
console.log(JSON.stringify(seen));
await client.close();
