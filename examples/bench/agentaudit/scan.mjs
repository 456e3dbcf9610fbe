// @ts-check
// Prints agentaudit's report on the tools/list result in the given file.
import { readFileSync } from "node:fs";
import { scanTools } from "agentaudit/tool-poisoning-detector.mjs";

/** @type {{tools: object[]}} */
const catalog = JSON.parse(readFileSync(process.argv[2], "utf8"));
console.log(JSON.stringify(scanTools(catalog.tools)));
