// A second verifier, which follows docs/evidence.md and shares no code with the first. It judges the test vectors.
import { createHash, createPublicKey, verify } from "node:crypto";
import { readFileSync } from "node:fs";

const sha256 = (...parts) => createHash("sha256").update(Buffer.concat(parts.map((part) => Buffer.from(part)))).digest();

function root(leaves) {
  if (leaves.length === 1) return leaves[0];
  const split = 2 ** Math.floor(Math.log2(leaves.length - 1));
  return sha256([1], root(leaves.slice(0, split)), root(leaves.slice(split)));
}

function signedBy(note, publicKey) {
  const [, name, id, encoded] = publicKey.match(/^([^+]+)\+(\w{8})\+(.+)$/);
  const x = Buffer.from(encoded, "base64").subarray(1).toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  const [text, signatures] = note.split("\n\n");
  return signatures.split("\n").some((line) => {
    const signature = Buffer.from(line.split(" ")[2] ?? "", "base64");
    return line.startsWith(`— ${name} `) && signature.subarray(0, 4).toString("hex") === id &&
      verify(null, Buffer.from(`${text}\n`), key, signature.subarray(4));
  });
}

function judge(files) {
  const lines = files["events.jsonl"].split("\n");
  const unfinished = lines.pop() !== "";
  const leaves = [], phases = new Set(), runs = new Map();
  let key;
  const open = (note) => {
    const [origin, size, hash] = note.split("\n");
    return origin === `mcpwitness.ledger/${leaves[0].toString("hex")}` && signedBy(note, key) && { size: Number(size), hash };
  };
  const holds = ({ size, hash }) => root(leaves.slice(0, size)).toString("base64") === hash;
  const stored = (artifact) => files[`artifacts/${artifact.digest.slice(7)}`];
  const intact = (artifact) => stored(artifact) !== undefined && `sha256:${sha256(stored(artifact)).toString("hex")}` === artifact.digest;

  for (const [index, line] of lines.entries()) {
    const leaf = sha256([0], line.slice(83, -1));
    if (line.slice(9, 73) !== leaf.toString("hex")) return ["broken", index];
    const { index: stated, previous, kind, data, artifacts = [] } = JSON.parse(line).event;
    if (stated !== index || !artifacts.every(intact)) return ["broken", index];
    if (previous !== (leaves.at(-1)?.toString("hex") ?? "0".repeat(64))) return ["broken", index - 1];
    leaves.push(leaf);
    const inOrder = {
      "ledger.created": () => index === 0 && (key = data.publicKey),
      "harness.frozen": () => !phases.has(data.phase) && phases.add(data.phase),
      "run.started": () => phases.has(data.phase) && !runs.has(data.run) && runs.set(data.run, "running"),
      "run.completed": () => runs.get(data.run) === "running" && runs.set(data.run, data.outcome),
      "report.issued": () => data.runs.length > 0 && data.runs.every((run) => runs.get(run) === "finished"),
      "checkpoint.witnessed": () => {
        const note = stored(artifacts.find((artifact) => artifact.name === "checkpoint.note"));
        const checkpoint = open(note);
        return checkpoint && checkpoint.size === data.size && holds(checkpoint) && signedBy(note, data.anchor);
      },
    }[kind];
    if (inOrder && !inOrder()) return ["broken", index];
  }
  if (!files.checkpoint) return ["unsigned", 0];
  const checkpoint = open(files.checkpoint);
  if (!checkpoint) return ["broken", -1];
  if (checkpoint.size > leaves.length) return ["broken", leaves.length];
  if (!holds(checkpoint)) return ["broken", 1];
  return checkpoint.size < leaves.length || unfinished ? ["unsigned", checkpoint.size] : ["verified", -1];
}

for (const { name, files } of JSON.parse(readFileSync(process.argv[2], "utf8"))) console.log(`${name}: ${judge(files).join(" ")}`);
