// Usage: node client.cjs URL | COMMAND ARGS... Uses each feature once, and prints what it got.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main([command, ...args]) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(command.startsWith("http:") ? new StreamableHTTPClientTransport(new URL(command)) : new StdioClientTransport({ command, args }));
  const { tools } = await client.listTools();
  const called = await client.callTool({ name: "count", arguments: { label: "a" } });
  const prompt = await client.getPrompt({ name: (await client.listPrompts()).prompts[0].name });
  const read = await client.readResource({ uri: "note://7" });
  console.log(client.getInstructions(), tools[0].description, called.structuredContent.total, prompt.messages.length, read.contents[0].uri);
  await client.close();
}

main(process.argv.slice(2));
