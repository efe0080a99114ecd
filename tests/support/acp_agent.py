"""A small agent of the Agent Client Protocol, whose turns a test scripts. It imports nothing slow.

The first argument is a JSON object that changes what it says of itself. A turn runs the Python file `turn.py` from
the current folder, with this module's names. Every message that it gets is added to `heard.jsonl`.
"""

import json
import os
import pathlib
import subprocess
import sys
import urllib.request

HELLO = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}} | json.loads([*sys.argv, "{}"][1])
OPTIONS = ("allow_always", "reject_always", "allow_once", "reject_once")
session = server = None


class Error(Exception):
    """With a code and a message."""


def write(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def read():
    line = sys.stdin.readline() or sys.exit()
    with open("heard.jsonl", "a") as heard:
        heard.write(line)
    return json.loads(line)


def update(kind, /, **fields):
    write(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def permission(options=OPTIONS, **call):
    """The kind of the option that was chosen, or `cancelled`."""
    listed = [{"optionId": f"id-{kind}", "name": "Yes", "kind": kind} for kind in options]
    params = {"sessionId": session, "toolCall": {"toolCallId": os.urandom(4).hex(), **call}, "options": listed}
    write(id="asked", method="session/request_permission", params=params)
    while (answer := read()).get("id") != "asked":
        pass
    return answer["result"]["outcome"].get("optionId", "cancelled").removeprefix("id-")


def tool(name, /, **arguments):
    """Call one of Tieline's tools with only what the session was given."""
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    if server.get("type") == "http":
        headers = {each["name"]: each["value"] for each in server["headers"]}
        headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        answer = urllib.request.urlopen(urllib.request.Request(server["url"], json.dumps(call).encode(), headers))
        return answer.read().decode()
    info = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "scripted", "version": "1"}}
    lines = "".join(
        json.dumps(each) + "\n" for each in ({**call, "id": 0, "method": "initialize", "params": info}, call)
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("TIELINE_")}
    env |= {each["name"]: each["value"] for each in server["env"]}
    command = [server["command"], *server["args"]]
    return subprocess.run(command, input=lines, env=env, capture_output=True, text=True).stdout.splitlines()[-1]


def answer(method, params):
    global session, server
    if method == "initialize":
        return HELLO
    if method == "session/prompt":
        names = {**globals(), "prompt": params["prompt"][0]["text"], "result": {"stopReason": "end_turn"}}
        exec(pathlib.Path("turn.py").read_text(), names)
        return names["result"]
    session, (server,) = params.get("sessionId") or f"urn:chat/{os.urandom(4).hex()}", params["mcpServers"]
    saved = pathlib.Path(f"{session[-8:]}.chat")
    if method == "session/new":
        saved.touch()
        return {"sessionId": session}
    if not saved.exists():
        raise Error(-32002, "No such session")
    if method == "session/load":
        say("Words of an earlier turn.")
    return {}


while True:
    request = read()
    if "id" in request and "method" in request:
        try:
            write(id=request["id"], result=answer(request["method"], request["params"]))
        except Error as error:
            write(id=request["id"], error=dict(zip(("code", "message"), error.args, strict=True)))
