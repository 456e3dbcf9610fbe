// Drives a server with the official TypeScript SDK, and prints what it saw as JSON.
// Usage: client.cjs NODE_MODULES (URL | COMMAND ARGS...)
const [modules, first, ...args] = process.argv.slice(2);
const sdk = (name) => require(require.resolve(`@modelcontextprotocol/sdk/${name}.js`, { paths: [modules] }));

async function main() {
  const client = new (sdk("client/index").Client)({ name: "test", version: "1" }, { capabilities: { sampling: {} } });
  client.setRequestHandler(sdk("types").CreateMessageRequestSchema, () => ({
    model: "scripted", role: "assistant", content: { type: "text", text: "sampled answer" },
  }));
  await client.connect(first.startsWith("http://")
    ? new (sdk("client/streamableHttp").StreamableHTTPClientTransport)(new URL(first))
    : new (sdk("client/stdio").StdioClientTransport)({ command: first, args, env: process.env }));

  const seen = { tools: (await client.listTools()).tools.length };
  const call = (name, values) => client.callTool({ name, arguments: values });
  seen.echo = (await call("echo", { message: "héllo\n" })).content[0].text;
  seen.sampled = (await call("trigger-sampling-request", { prompt: "hi" })).content[0].text.includes("sampled answer");
  seen.blocked = await call("get-env", {}).then(() => 0, (error) => error.code);
  seen.prompts = (await client.listPrompts()).prompts.length;
  await client.close();
  console.log(JSON.stringify(seen));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
