"""A server with one tool, for a benchmark's case."""

import json
import subprocess
import sys

TOOL = {
    "name": "count_lines",
    "description": "Counts the lines of a text.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}


def count_lines(text: str) -> str:
    return subprocess.run(["wc", "-l"], input=text, capture_output=True, text=True).stdout


for line in sys.stdin:
    request = json.loads(line)
    method, text = request.get("method"), request.get("params", {}).get("arguments", {}).get("text")
    answer: dict[str, object] = {"error": {"code": -32601, "message": "Method not found"}}
    if method == "initialize":
        answer = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "lines", "version": "1"}}}
    elif method == "tools/list":
        answer = {"result": {"tools": [TOOL]}}
    elif method == "tools/call" and isinstance(text, str):
        answer = {"result": {"content": [{"type": "text", "text": count_lines(text)}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
