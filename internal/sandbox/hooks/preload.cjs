// Runs before a sandboxed Node server's own code. link.go has the protocol.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

/** @typedef {{answer: number, path: string[], missing: boolean}} Place */
/** @typedef {"" | "condition" | "printed" | "number" | "sized" | "object" | "string" | "list"} Use */

/** @type {import("node:net").Socket} */
let socket;
const { parse, stringify } = JSON;
const { isArray } = Array;

/** @param {object} message */
const send = (message) => void socket.write(stringify(message) + "\n");

// What the code reads from an answer.

const MARK = /^\s*[{[]\t \t\t([ \t]{16})/;
const WITHHELD = /err(or)?s?($|_|[A-Z])|Err(or)?s?($|[A-Z])|\b[Ff]ault$|[Ff]ail|[Ee]xception|^next|[a-z_][Nn]ext|[Cc]ursor|^offset$|[Mm]ore$|[Cc]ontinu|[Tt]runcated/;
/** Runtimes and libraries look for these in any value. */
const PROBED = /^(then|toJSON|constructor|nodeType|asymmetricMatch|__.*|\$\$.*)$/;
const SAMPLE = "sample";
const DEEPEST = 10;

let learning = false;
/** Placeholders run out, which ends a loop that follows them. */
let placeholdersLeft = 0;
/** @type {Set<string>} */
const told = new Set();
/** @type {WeakMap<object, Place>} */
const placeholders = new WeakMap();

/** @param {Place} place @param {Use} use */
function tell(place, use, withheld = false) {
  const key = stringify([place, use]);
  if (learning && !told.has(key)) {
    told.add(key);
    send({ read: { ...place, use, withheld } });
  }
}

/** @param {Place} place @param {string} name @param {boolean} missing @returns {Place} */
const below = (place, name, missing) => ({ answer: place.answer, path: [...place.path, name], missing });

/** Returns a parsed value that tells what is read from it. @param {unknown} value @param {Place} place @returns {unknown} */
function watch(value, place) {
  if (typeof value !== "object" || value === null) return value;
  for (const [name, member] of Object.entries(value)) {
    Reflect.set(value, name, watch(member, below(place, isArray(value) ? "[]" : name, false)));
  }
  let listed = false;
  return new Proxy(value, {
    // Copying or printing a whole object needs none of its members.
    ownKeys(target) {
      listed = true;
      queueMicrotask(() => (listed = false));
      return Reflect.ownKeys(target);
    },
    has(target, key) {
      return key in target || (!isArray(target) && lacking(place, key) !== undefined);
    },
    get(target, key) {
      if (isArray(target) && key in target && key !== "constructor") tell(place, "list");
      if (!(key in target)) return isArray(target) && /^\d+$/.test(String(key)) && key !== "0" ? undefined : lacking(place, key);
      if (typeof key === "string" && key !== "length" && Object.hasOwn(target, key) && !listed) {
        tell(below(place, isArray(target) ? "[]" : key, false), "");
      }
      return Reflect.get(target, key);
    },
  });
}

/** Returns what stands in for a member that is not there. @param {Place} place @param {string | symbol} key @returns {unknown} */
function lacking(place, key) {
  if (!learning || place.path.length >= DEEPEST || placeholdersLeft-- <= 0) return undefined;
  const element = () => placeholder(below(place, "[]", true));
  if (key === Symbol.iterator) return () => (tell(place, "list"), [element()].values());
  if (typeof key === "symbol" || PROBED.test(key)) return undefined;
  if (key === "length") return tell(place, "sized"), 1;
  if (/^\d+$/.test(key)) return key === "0" ? element() : undefined;
  const member = below(place, key, true);
  if (WITHHELD.test(key)) return tell(member, "", true);

  // A name such as "values" or "link" is a method only if it is called.
  const owners = [[], SAMPLE, 1].filter((owner) => typeof Reflect.get(Object(owner), key) === "function");
  if (owners.length === 0) return placeholder(member);
  return placeholder(member, (/** @type {unknown[]} */ ...args) => {
    const [owner] = owners;
    tell(place, isArray(owner) ? "list" : owner === SAMPLE ? "string" : "number");
    return Reflect.apply(Reflect.get(Object(owner), key), isArray(owner) ? [element()] : owner, args);
  });
}

/** Returns a value that bears any use, and tells which it met. @param {Place} place @param {object} target @returns {object} */
function placeholder(place, target = {}) {
  tell(place, "");
  const proxy = new Proxy(target, {
    has: (_, key) => lacking(place, key) !== undefined,
    get(_, key) {
      switch (key) {
        case Symbol.toPrimitive:
          return (/** @type {string} */ hint) => (hint === "number" ? (tell(place, "number"), 1) : (tell(place, "printed"), SAMPLE));
        case "toString":
        case "toLocaleString":
        case "toJSON":
          return () => SAMPLE;
        // Lists have these too, but a list is soon used as one, which decides it.
        case "slice":
        case "concat":
          return () => (tell(place, "sized"), proxy);
        case "includes":
        case "indexOf":
          return () => (tell(place, "sized"), key === "includes" ? false : -1);
        default:
          return key in Object.prototype ? Reflect.get(Object.prototype, key) : lacking(place, key);
      }
    },
  });
  placeholders.set(proxy, place);
  return proxy;
}

/** @type {typeof JSON.parse} */
function lenientParse(text, reviver) {
  const value = parse(text, reviver);
  const bits = learning && MARK.exec(String(text))?.[1];
  if (!bits) return value;
  return watch(value, { answer: parseInt(bits.replaceAll(" ", "0").replaceAll("\t", "1"), 2), path: [], missing: false });
}

/** A library asks this of every value, so only the server's own question shows a list. @param {unknown} value @returns {value is unknown[]} */
function lenientIsArray(value) {
  const place = placeholders.get(Object(value));
  const caller = place && String(new Error().stack).split("\n")[2];
  if (!place || !caller?.includes(root) || caller.split(root)[1].includes("/node_modules/")) return isArray(value);
  tell(place, "sized");
  return true;
}

/** @param {boolean} on */
function setLearning(on) {
  if (on === learning) return;
  learning = on;
  placeholdersLeft = 20000;
  told.clear();
  // The server may have put in its own, or frozen these.
  if (JSON.parse === (on ? parse : lenientParse)) Reflect.set(JSON, "parse", on ? lenientParse : parse);
  if (Array.isArray === (on ? isArray : lenientIsArray)) Reflect.set(Array, "isArray", on ? lenientIsArray : isArray);
}

// How much ran.

/** @type {import("node:inspector").Session} */
let session;
/** The folder of the server's package. */
let root = "";
/** @type {Map<string, string>} */
const scriptIds = new Map();

/** A session in its own thread answers at once. @param {string} method @param {object} [params] @returns {any} */
function post(method, params) {
  let answer;
  session.post(method, params, (_, result) => (answer = result));
  return answer;
}

function startCounting() {
  session = new (require("node:inspector").Session)();
  session.connect();
  post("Profiler.enable");
  post("Profiler.startPreciseCoverage", { callCount: false, detailed: false });
}

/** Returns the nearest folder above the main script that is a named package, or else the script's own. */
function findRoot() {
  const start = path.dirname(require.resolve(process.argv[1]));
  for (let dir = start; dir !== "/"; dir = path.dirname(dir)) {
    const manifest = path.join(dir, "package.json");
    // A link could lead to a decoy, and opening that would count against the server.
    if (fs.lstatSync(manifest, { throwIfNoEntry: false })?.isFile() && /"name"\s*:/.test(fs.readFileSync(manifest, "utf8"))) return dir;
  }
  return start;
}

/** @param {string} file */
function isOwn(file) {
  root ||= findRoot();
  return file.startsWith(root + "/") && !file.slice(root.length).includes("/node_modules/") && !file.endsWith(".json");
}

function reportRan() {
  /** @type {import("node:inspector").Profiler.ScriptCoverage[]} */
  const scripts = post("Profiler.takePreciseCoverage").result;
  for (const { url, scriptId, functions } of scripts) {
    const file = url.startsWith("file:///") ? require("node:url").fileURLToPath(url) : url;
    if (!isOwn(file)) continue;
    const name = file.slice(root.length);
    scriptIds.set(name, scriptId);
    // V8 also lists the file's top level, and <initializers> of classes.
    const written = functions.filter((f) => !f.functionName.startsWith("<") && (f.functionName || f.ranges[0].startOffset > 0));
    send({ file: name, ran: written.filter((f) => f.ranges[0].count > 0).map((f) => f.ranges[0].startOffset) });
  }
}

/** V8 does not list the functions inside one that never ran, so Node's own parser counts them. @param {string[]} files */
function count(files) {
  const acorn = /** @type {any} */ ({});
  const source = /** @type {any} */ (process).binding("natives")["internal/deps/acorn/acorn/dist/acorn"];
  require("node:vm").compileFunction(source, ["exports", "module"])(acorn, {});
  let functions = 0;
  class Counter extends acorn.Parser {
    /** @param {unknown[]} args */
    parseFunctionBody(...args) {
      super.parseFunctionBody(...args);
      functions++;
      /** @type {any} */ (args[0]).body.body = []; // a bundle's whole tree would be large
    }
    /** The code has been loaded, so it is valid as a module or as a script. */
    raiseRecoverable() {}
  }
  post("Debugger.enable");
  const sources = files.map((file) => post("Debugger.getScriptSource", { scriptId: scriptIds.get(file) })?.scriptSource);
  post("Debugger.disable");
  for (const [i, file] of files.entries()) {
    ["module", "script"].some((sourceType) =>
      attempt(() => {
        functions = 0;
        Counter.parse(sources[i].toString(), { ecmaVersion: "latest", sourceType, allowReturnOutsideFunction: true });
        send({ file, functions });
      }),
    );
  }
}

// Skipping a wait.

/** @typedef {NodeJS.Timeout & {_idleTimeout: number, _destroyed: boolean}} Timer */

/** The milliseconds that have been skipped since each timer was set. @type {Map<Timer, number>} */
const timers = new Map();
/** @type {(() => void) | undefined} */
let stopWatching;
let skipped = 0;

/** Sees Node's own timers too, such as those of sockets and AbortSignal.timeout. @param {boolean} on */
function watchTimers(on) {
  if (!on) return stopWatching?.();
  if (stopWatching) return;
  const sample = setTimeout(() => {}, 1);
  const [prototype, { refresh }, { now }] = [Object.getPrototypeOf(sample), sample, Date];
  const init = (/** @type {number} */ _, /** @type {string} */ type, /** @type {number} */ __, /** @type {any} */ timer) => void (type === "Timeout" && timers.set(timer, 0));
  const hook = require("node:async_hooks").createHook({ init }).enable();
  prototype.refresh = function () {
    timers.set(this, 0);
    return refresh.call(this);
  };
  Date.now = () => now() + skipped;
  stopWatching = () => {
    hook.disable();
    timers.clear();
    [prototype.refresh, Date.now, stopWatching, skipped] = [refresh, now, undefined, 0];
  };
}

/** @param {number} milliseconds */
function skip(milliseconds) {
  skipped += milliseconds;
  for (const [timer, before] of [...timers]) {
    const delay = timer._idleTimeout;
    timers.set(timer, before + milliseconds);
    if (timer._destroyed || delay < 0 || before + milliseconds < delay) continue;
    timer._idleTimeout = 1;
    timer.refresh();
    timer._idleTimeout = delay;
  }
  // An addon or another thread keeps its own time.
  const elsewhere = Object.keys(require.cache).some((file) => file.endsWith(".node")) || process.getActiveResourcesInfo().includes("MessagePort");
  if (!elsewhere) send({ skipped: true });
}

/** Starts the server with its clock already on by so much. @param {number} milliseconds */
function startAhead(milliseconds) {
  watchTimers(true);
  const { now } = Date;
  Date.now = () => now() + milliseconds;
  globalThis.Date = new Proxy(Date, {
    apply: () => new Date().toString(),
    construct: (target, args, kind) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], kind),
  });
  const [elapsed, { uptime }] = [performance.now.bind(performance), process];
  performance.now = () => elapsed() + skipped;
  process.uptime = () => uptime() + skipped / 1000;
}

// Setting up.

/** @type {typeof import("./sites.cjs")} */
let sites;
const ahead = process.env.CLOCK_AHEAD;
/** Until the probes, one statement shows that there is a database. */
let statementsLeft = 1;
let resting = false;

/** No failure of ours may reach the server. @param {() => void} work */
function attempt(work) {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}

/** Undoes hooks.Environment. @param {string} name @param {string} ours */
function restore(name, ours) {
  const value = process.env[name];
  if (value === ours) delete process.env[name];
  else if (value?.startsWith(ours)) process.env[name] = value.slice(ours.length + 1);
}

const { prototype: child } = /** @type {any} */ (require("node:child_process").ChildProcess);
const { spawn } = child;

/** Until the first order, a Node that is handed our output may be the real server, as under tsx. @this {unknown} @param {any} options */
function spawnWithHooks(options) {
  const output = isArray(options.stdio) ? options.stdio[1] : options.stdio;
  if (options.file === process.execPath && ["inherit", 1].includes(output?.fd ?? output)) {
    /** @type {string[]} */
    const pairs = options.envPairs;
    const old = pairs.find((pair) => pair.startsWith("NODE_OPTIONS="));
    options.envPairs = [...pairs.filter((pair) => pair !== old), `NODE_OPTIONS=--require=${__filename}${old?.replace("NODE_OPTIONS=", " ") ?? ""}`];
    if (ahead) options.envPairs.push(`CLOCK_AHEAD=${ahead}`);
  }
  return spawn.call(this, options);
}

/** @param {string} line */
function obey(line) {
  if (child.spawn === spawnWithHooks) child.spawn = spawn;
  /** @type {{learn: boolean, count?: string[], timers?: boolean, skip?: number, rest?: boolean, trace?: boolean, search?: string, quick?: boolean}} */
  const order = parse(line);
  setLearning(order.learn);
  attempt(() => ahead || watchTimers(order.timers ?? false));
  attempt(() => {
    if ((resting ||= order.rest ?? false)) statementsLeft = 200;
    if (resting) sites.rest();
    sites.trace(order.trace ?? false);
    for (const site of sites.take()) send({ site: { ...site, root } });
    sites.watchDrivers();
  });
  if (order.skip) {
    attempt(() => skip(1000 * (order.skip ?? 0)));
    return void setTimeout(send, 2, { done: true }); // after the timers that are now due
  }
  attempt(() => order.quick || ahead || reportRan());
  attempt(() => order.count && count(order.count));
  attempt(() => order.search && send({ matches: sites.search([...scriptIds.keys()].map((name) => root + name), order.search).slice(0, 10000) }));
  send({ done: true });
}

attempt(() => {
  if (!require("node:worker_threads").isMainThread) return;
  const fd = fs.openSync(path.join(__dirname, "socket"), "r");
  restore("NODE_OPTIONS", "--require=" + __filename);
  restore("PYTHONPATH", __dirname);
  socket = new (require("node:net").Socket)({ fd }).unref().on("error", () => {});
  child.spawn = spawnWithHooks;
  let pending = "";
  socket.setEncoding("utf8").on("data", (text) => {
    const lines = (pending + text).split("\n");
    pending = lines.pop() ?? "";
    for (const line of lines) attempt(() => obey(line));
  });
  delete process.env.CLOCK_AHEAD;
  if (ahead) startAhead(1000 * Number(ahead));
  else startCounting();
  sites = require("./sites.cjs");
  sites.start(isOwn, (statement) => statementsLeft-- > 0 && statement.length < 8000 && send({ statement }));
});
