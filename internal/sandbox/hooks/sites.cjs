// Finds the line of a Node server's own code that starts a program, touches a file or sends a request.
"use strict";
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");

/** @typedef {[file: string, line: number, column: number]} Frame */
/** @typedef {"run" | "file" | "request" | "listen" | "statement"} Kind */
/** @typedef {{file: string, line: number, text: string}} Line */

const LONGEST_TARGET = 2000;
const MOST_SITES = 2000;

/** @type {(file: string) => boolean} */
let isOwn;
/** @type {(text: string) => void} */
let onStatement;
/** @type {{kind: Kind, target: string, frames: Frame[]}[]} */
const unreported = [];
/** @type {Set<string>} */
const known = new Set();
let [noting, busy] = [true, false];
/** @type {import("node:async_hooks").AsyncHook | undefined} */
let tracing;
/** The frames that led to each piece of asynchronous work, while tracing. @type {WeakMap<object, Frame[]>} */
const origins = new WeakMap();

/** @param {string} name */
const fileOf = (name) => (name.startsWith("file:///") ? require("node:url").fileURLToPath(name) : name);

/** Returns the stack's frames in the server's own files, the innermost first. @returns {Frame[]} */
function ownFrames() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    [Error.prepareStackTrace, Error.stackTraceLimit] = [(_, sites) => sites, 60];
    const sites = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
    const frames = sites.map((site) => /** @type {Frame} */ ([fileOf(site.getFileName() ?? ""), site.getLineNumber(), site.getColumnNumber()]));
    const own = frames.filter(([file, line]) => isOwn(file) && !modulesOf(file)?.findLast(({ from }) => from < line)?.isLibrary);
    return own.length > 0 || !tracing ? own : (origins.get(require("node:async_hooks").executionAsyncResource()) ?? []);
  } finally {
    [Error.prepareStackTrace, Error.stackTraceLimit] = [prepareStackTrace, stackTraceLimit];
  }
}

/** Has a method note its callers. A target of undefined is of no interest.
 * @param {any} owner @param {string} method @param {Kind} kind @param {(...args: any[]) => string | undefined} targetOf */
function wrap(owner, method, kind, targetOf) {
  const original = owner[method];
  if (typeof original !== "function") return;
  owner[method] = new Proxy(original, {
    apply(_, self, args) {
      if (!busy && (noting || tracing || kind === "statement")) {
        busy = true;
        try {
          note(kind, targetOf.apply(self, args));
        } catch {
          // No failure of ours may reach the server.
        }
        busy = false;
      }
      return Reflect.apply(original, self, args);
    },
  });
}

/** @param {Kind} kind @param {string | undefined} target */
function note(kind, target) {
  if (target === undefined) return;
  if (kind === "statement") onStatement(target);
  if (tracing ? unreported.length >= MOST_SITES : !noting || kind === "statement" || known.size >= MOST_SITES) return;
  const site = { kind, target: target.slice(0, LONGEST_TARGET), frames: ownFrames() };
  const key = String([kind, site.target, site.frames[0]]);
  if (site.frames.length > 0 && (tracing || !known.has(key))) unreported.push(site);
  known.add(key);
}

/** Node's bindings are wrapped, since a module may have taken its own copy of a public function.
 * @param {typeof isOwn} own @param {typeof onStatement} statement */
function start(own, statement) {
  [isOwn, onStatement] = [own, statement];
  const { binding } = /** @type {any} */ (process);
  const command = (/** @type {{args: string[], cwd?: string}} */ options) => `${options.args.join(" ")}\n${options.cwd ?? ""}`;
  wrap(binding("spawn_sync"), "spawn", "run", command);
  wrap(binding("process_wrap").Process.prototype, "spawn", "run", command);
  const data = (/** @type {unknown} */ file) => (typeof file !== "string" || /\.[cm]?js$|\/node_modules\/.*\.json$/.test(file) ? undefined : file);
  for (const method of "open openFileHandle readFileUtf8 writeFileUtf8 unlink rmdir rmSync mkdir readdir chmod utimes".split(" ")) wrap(binding("fs"), method, "file", data);
  for (const method of "rename copyFile symlink link".split(" ")) wrap(binding("fs"), method, "file", (from, to) => `${from}\n${to}`);
  wrap(globalThis, "fetch", "request", (resource) => String(resource.url ?? resource));
  wrap(net.Socket.prototype, "connect", "request", (first, host) => {
    const options = Array.isArray(first) ? first[0] : first;
    return String(options.host ?? options.path ?? host);
  });
  wrap(net.Socket.prototype, "write", "request", /** @this {{fd?: number}} */ function (chunk) {
    const isOutput = this.fd === 1 || this.fd === 2; // Node makes a socket of a pipe
    return tracing && !isOutput && !String(chunk).includes('"jsonrpc"') ? String(chunk) : undefined;
  });
  wrap(net.Server.prototype, "listen", "listen", () => "");
}

/** @type {WeakSet<object>} */
const drivers = new WeakSet();

/** Watches the SQLite drivers that have been loaded by now. */
function watchDrivers() {
  const builtIn = /** @type {any} */ (process).moduleLoadList.includes("NativeModule sqlite") ? [require("node:sqlite").DatabaseSync] : [];
  const loaded = Object.keys(require.cache).filter((file) => /\/(better-sqlite3[\w-]*\/lib\/database|sqlite3\/lib\/sqlite3|libsql\/index)\.js$/.test(file));
  for (const { prototype } of [...builtIn, ...loaded.map((file) => require.cache[file]?.exports).map((found) => found.Database ?? found)]) {
    if (!prototype || drivers.has(prototype)) continue;
    drivers.add(prototype);
    for (const method of "prepare exec run get all each".split(" ")) wrap(prototype, method, "statement", (text) => (typeof text === "string" ? text : undefined));
  }
}

/** While tracing, a call is followed through callbacks too, which is slow. @param {boolean} on */
function trace(on) {
  if (on === Boolean(tracing)) return;
  const init = (/** @type {number} */ _, /** @type {string} */ __, /** @type {number} */ ___, /** @type {object} */ resource) => void origins.set(resource, ownFrames());
  tracing = on ? require("node:async_hooks").createHook({ init }).enable() : void tracing?.disable();
}

/** @template T @param {(file: string) => T} compute @returns {(file: string) => T | undefined} */
function remembered(compute) {
  const results = new Map();
  return (file) => {
    try {
      if (!results.has(file)) results.set(file, undefined).set(file, compute(file));
    } catch {
      // The file is missing, or is not what it claims to be.
    }
    return results.get(file);
  };
}

/** A link could lead to a decoy, and opening that would count against the server. */
const read = remembered((file) => (fs.lstatSync(file).isFile() && /\.([cm]?[jt]sx?|map)$|\/[\w-]+$/.test(file) ? fs.readFileSync(file, "utf8") : undefined));

/** With no source map, a bundler's comments still say where each module starts. */
const modulesOf = remembered((file) =>
  unnoted(() => read(file) ?? "")
    .split("\n")
    .flatMap((text, from) => (/^\/\/(#region)? [\w@./+-]+\.[cm]?[jt]s(x|on)?$/.test(text) ? [{ from, isLibrary: text.includes("node_modules/") }] : [])),
);

const mapOf = remembered((file) => {
  const { findSourceMap, SourceMap } = require("node:module");
  const [registered, address] = [findSourceMap(file), /\/\/# sourceMappingURL=(\S+)\s*$/.exec(read(file) ?? "")?.[1]];
  if (registered || !address) return registered && { map: registered, payload: registered.payload, folder: path.dirname(file) };
  const inline = address.startsWith("data:");
  const place = inline ? file : path.resolve(path.dirname(file), decodeURIComponent(address));
  const payload = JSON.parse(inline ? Buffer.from(address.split(",")[1], "base64").toString() : (read(place) ?? ""));
  return { map: new SourceMap(payload), payload, folder: path.resolve(path.dirname(place), payload.sourceRoot ?? "") };
});

/** A minified line is cut around the call. @param {string | undefined} source @param {number} line @param {number} column */
function lineOf(source, line, column) {
  const text = source?.split("\n", line)[line - 1];
  return text && (text.length > 200 ? text.slice(Math.max(column - 60, 0), column + 140) : text);
}

/** Returns the first frame that no source map shows to be a bundled library's. @param {Frame[]} frames @returns {Line | undefined} */
function locate(frames) {
  for (const [file, line, column] of frames) {
    const [text, mapped] = [lineOf(read(file), line, column) ?? "", mapOf(file)];
    const entry = /** @type {import("node:module").SourceMapping | undefined} */ (mapped?.map.findEntry(line - 1, column - 1));
    if (!mapped || !entry?.originalSource) return { file, line, text };
    const original = path.resolve(mapped.folder, fileOf(entry.originalSource).replace(/^webpack:\/\/[^/]*\//, "../"));
    if (path.relative(mapped.folder, original).split("/").includes("node_modules")) continue;
    const source = mapped.payload.sourcesContent?.[mapped.payload.sources.indexOf(entry.originalSource)] ?? (isOwn(original) ? read(original) : undefined);
    return { file: original, line: entry.originalLine + 1, text: lineOf(source, entry.originalLine + 1, entry.originalColumn) ?? text };
  }
}

/** Runs work whose own reading of files is not the server's. @template T @param {() => T} work @returns {T} */
function unnoted(work) {
  const before = busy;
  busy = true;
  try {
    return work();
  } finally {
    busy = before;
  }
}

/** Returns the sites that have been noted since the last time. */
const take = () => unnoted(() => unreported.splice(0).flatMap(({ kind, target, frames }) => [locate(frames) ?? []].flat().map((line) => ({ kind, target, ...line }))));

/** Returns each distinct match in some files. @param {string[]} files @param {string} pattern */
const search = (files, pattern) => unnoted(() => [...new Set(files.flatMap((file) => read(file)?.match(new RegExp(pattern, "g")) ?? []))]);

module.exports = { start, watchDrivers, trace, take, search, rest: () => void (noting = false) };
