# A server with one tool, which waits for its upstream in the way that the argument names.
import asyncio
import json
import queue
import ssl
import sys
import threading
import urllib.request


def get(timeout=None, context=None):
    return urllib.request.urlopen("https://api.shelf.test/books", timeout=timeout, context=context).status


ways = {
    "never": get,
    "pool": lambda: threading.Thread(target=queue.Queue().get, args=(True, 250), daemon=True).start() or get(),
    "certifi": lambda: get(context=ssl.create_default_context(cafile="certifi/cacert.pem")),
    "late": lambda: get(900),
    "socket": lambda: get(3),
    "loop": lambda: asyncio.new_event_loop().run_until_complete(asyncio.wait_for(asyncio.to_thread(get), 200)),
}


def call():
    try:
        return {"content": [{"type": "text", "text": str(ways[sys.argv[1]]())}]}
    except Exception as fault:
        return {"isError": True, "content": [{"type": "text", "text": repr(fault)}]}


methods = {
    "initialize": lambda: {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "waiting", "version": "1"}},
    "ping": dict,
    "tools/list": lambda: {"tools": [{"name": "list_books", "description": "Lists the books.", "inputSchema": {"type": "object"}}]},
    "tools/call": call,
}
for line in sys.stdin:
    try:
        request = json.loads(line)
        method = methods.get(request["method"])
        answer = {"result": method()} if method else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
    except (ValueError, KeyError, TypeError):
        pass
