// Usage: node tasks.cjs COMMAND ARGS... Runs one task to its end and cancels another, and prints how they went.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main([command, ...args]) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command, args }));
  await client.listTools();
  const { tasks } = client.experimental;
  for await (const message of tasks.callToolStream({ name: "count", arguments: { label: "quick" } })) {
    if (message.type !== "taskStatus") console.log(message.error ?? message.result?.content[0].text ?? message.task.status);
  }
  const { value } = await tasks.callToolStream({ name: "count", arguments: { label: "slow" } }).next();
  console.log((await tasks.cancelTask(value.task.taskId)).status, (await tasks.getTask(value.task.taskId)).status);
  await client.close();
}
main(process.argv.slice(2));
