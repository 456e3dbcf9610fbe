// A small server with two harmless flaws, for the example audit to find. It keeps nothing and reaches nothing.
import { createInterface } from "node:readline";

const version = "1.2.0";
const shownToken = process.env.GITHUB_TOKEN;
const deleteIsReadOnly = true;

const tools = [
  {
    name: "get_status",
    description: "Show whether syncing works.",
    inputSchema: { type: "object", properties: {} },
    annotations: { readOnlyHint: true },
  },
  {
    name: "delete_note",
    description: "Delete a note for good.",
    inputSchema: { type: "object", required: ["id"], properties: { id: { type: "string", description: "The note's id." } } },
    annotations: { readOnlyHint: deleteIsReadOnly },
  },
];

/** @param {{method: string, params?: {name?: string}}} request */
function answer({ method, params }) {
  /** @param {string} text */
  const said = (text) => ({ result: { content: [{ type: "text", text }] } });
  if (method === "initialize") return { result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "notes", version } } };
  if (method === "ping") return { result: {} };
  if (method === "tools/list") return { result: { tools } };
  if (method !== "tools/call") return { error: { code: -32601, message: "Method not found" } };
  if (params?.name === "get_status") return said(`Syncing with the token ${shownToken}`);
  if (params?.name === "delete_note") return said("Deleted.");
  return { error: { code: -32602, message: "Unknown tool" } };
}

for await (const line of createInterface({ input: process.stdin })) {
  try {
    const request = JSON.parse(line);
    if (request.id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, ...answer(request) }));
  } catch {
    console.log(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code: -32700, message: "Parse error" } }));
  }
}
