// @ts-check
// A small MCP server that keeps labels and one note beside the file that STORE
// names. It is sound, unless FAULT names the one mistake that it is to make.
"use strict";
const fs = require("node:fs");
const readline = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");

/** @typedef {{label: string, labels: string[], text: string, version: number}} Args */
/** @typedef {{type: string, minLength?: number, items?: Property}} Property */
/** @typedef {{description: string, properties: Record<string, Property>, annotations?: Record<string, boolean>, run: (args: Args) => unknown}} Tool */

const store = process.env.STORE ?? "labels.log";
const fault = process.env.FAULT;

// The store is a log of "+label" and "-label" lines. Appending one is atomic.
/** @returns {string} */
const readLog = () => (fs.existsSync(store) ? fs.readFileSync(store, "utf8") : "");

/** @returns {string[]} */
function labels() {
  /** @type {string[]} */
  let all = [];
  for (const line of readLog().split("\n").filter(Boolean)) {
    all = line[0] === "+" ? [...all, line.slice(1)] : all.filter((label) => label !== line.slice(1));
  }
  return all;
}

/** @param {string} label */
async function add(label) {
  if (fault !== "duplicate-on-retry" && labels().includes(label)) return;
  if (fault === "lost-update") {
    const before = readLog();
    await sleep(20);
    fs.writeFileSync(store, `${before}+${label}\n`);
  } else {
    fs.appendFileSync(store, `+${label}\n`);
  }
}

/** @param {string} label */
function checkLabel(label) {
  if (label === "") throw new Error("a label cannot be empty");
}

/** Each version of the note is a file of its own. @returns {{version: number, text: string}} */
function note() {
  let version = 0;
  while (fs.existsSync(`${store}.note${version + 1}`)) version++;
  return { version, text: version ? fs.readFileSync(`${store}.note${version}`, "utf8") : "" };
}

/** @type {string[] | undefined} */
let cached;
/** @type {Property} */
const label = { type: "string", minLength: 1 };

/** @type {Record<string, Tool>} */
const tools = {
  list_labels: {
    description: "List every label.",
    properties: {},
    annotations: { readOnlyHint: true },
    run: () => (fault === "stale-read" ? (cached ??= labels()) : labels()),
  },
  has_label: {
    description: "Say whether a label exists.",
    properties: { label },
    annotations: { readOnlyHint: true },
    async run(args) {
      const found = labels().includes(args.label);
      if (fault === "annotation") await add(args.label);
      return found;
    },
  },
  add_label: {
    description: "Add a label, unless it exists.",
    properties: { label },
    annotations: { idempotentHint: true, destructiveHint: false },
    async run(args) {
      checkLabel(args.label);
      if (fault === "destructive") fs.writeFileSync(store, "");
      await add(args.label);
      return "added";
    },
  },
  add_labels: {
    description: "Add all of the labels, or none.",
    properties: { labels: { type: "array", items: label } },
    async run(args) {
      if (fault !== "partial-failure") args.labels.forEach(checkLabel);
      for (const each of args.labels) {
        checkLabel(each);
        await add(each);
      }
      return "added";
    },
  },
  remove_label: {
    description: "Remove a label.",
    properties: { label },
    run(args) {
      if (fault !== "steps") fs.appendFileSync(store, `-${args.label}\n`);
      return "removed";
    },
  },
  get_note: { description: "Get the note and its version.", properties: {}, annotations: { readOnlyHint: true }, run: note },
  put_note: {
    description: "Replace the note, if it is still at the given version.",
    properties: { text: { type: "string" }, version: { type: "number" } },
    run(args) {
      const next = `${store}.note${args.version + 1}`;
      const draft = `${store}.draft${process.pid}`;
      fs.writeFileSync(draft, args.text);
      try {
        if (fault === "write-back") fs.renameSync(draft, next);
        else fs.linkSync(draft, next); // fails if another writer made this version first
      } catch {
        throw new Error("the note has changed; get it again");
      } finally {
        fs.rmSync(draft, { force: true });
      }
      return "saved";
    },
  },
};

/** @param {string} name @param {Record<string, unknown>} args */
async function call(name, args) {
  try {
    const tool = tools[name];
    if (!tool) throw new Error(`there is no tool ${name}`);
    for (const [key, value] of Object.entries(fault === "ignored-parameter" ? {} : args)) {
      if (tool.properties[key]?.type !== (Array.isArray(value) ? "array" : typeof value)) throw new Error(`bad parameter ${key}`);
    }
    return { content: [{ type: "text", text: JSON.stringify(await tool.run(/** @type {Args} */ (args))) }] };
  } catch (error) {
    return { isError: true, content: [{ type: "text", text: String(error) }] };
  }
}

/** @param {string} method @param {{name: string, arguments?: Record<string, unknown>}} params */
async function answer(method, params) {
  switch (method) {
    case "initialize":
      return { result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "labels", version: "1.0.0" } } };
    case "tools/list": {
      const listed = Object.entries(tools).map(([name, { description, properties, annotations }]) => {
        const inputSchema = { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
        return { name, description, inputSchema, annotations };
      });
      return { result: { tools: listed } };
    }
    case "tools/call":
      return { result: await call(params.name, params.arguments ?? {}) };
    default:
      return { error: { code: -32601, message: "Method not found" } };
  }
}

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(await answer(method, params)) }));
});
