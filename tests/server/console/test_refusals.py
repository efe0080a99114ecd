"""Every refusal in the rules' source, as the console would word it."""

import ast
import itertools
import re
from pathlib import Path

import pytest

import tieline
from tieline.contract.refusals import Refused
from tieline.server.console.refusals import for_person

SOURCE = Path(tieline.__file__).parent
# What no form reaches: the agents' own calls, files, imports and OAuth.
UNREACHED = re.compile(r"core/(sessions|files|tracker)/|oauth|contract/(tools|paths|tracker)|mail/(history|several)")
FOR_PROGRAMS = re.compile(r"\b[Cc]all (again|once)|tieline [a-z]|(?<!\S)--[a-z]|`|\b(inbox|recall) (lists|shows)|=true")


def texts(node, names):
    """Each text that an expression may give, with X for what is not known."""
    match node:
        case ast.Constant(value=str()):
            return [node.value]
        case ast.JoinedStr():
            return ["".join(parts) for parts in itertools.product(*(texts(each, names) for each in node.values))]
        case ast.FormattedValue():
            return texts(node.value, names)
        case ast.IfExp():
            return texts(node.body, names) + texts(node.orelse, names)
        case ast.BinOp(op=ast.Add()):
            return [left + right for left in texts(node.left, names) for right in texts(node.right, names)]
        case ast.Name() if node.id in names:
            return [text for each in names[node.id] for text in texts(each, {})]
    return ["X"]


def assigned(nodes):
    names = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AugAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            names.setdefault(getattr(target, "id", None), []).append(node.value)
    return names


def refusals():
    for path in (each for part in ("contract", "core", "server/console") for each in (SOURCE / part).rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        if UNREACHED.search(path.as_posix()) or not re.search(r"(Refused|too_long)\(", source):
            continue
        module = ast.parse(source)
        for function in (each for each in ast.walk(module) if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)):
            names = assigned(module.body) | assigned(ast.walk(function))
            for call in (each for each in ast.walk(function) if isinstance(each, ast.Call)):
                if (name := getattr(call.func, "id", None)) == "Refused":
                    code = texts(call.args[0], {})[0]
                    yield from (Refused(code, text) for text in texts(call.args[-1], names))
                elif name == "too_long":
                    yield from (Refused("too_large", f"X is long. {text}") for text in texts(call.args[-1], names))


def test_no_refusal_tells_a_person_to_call_a_tool_or_run_a_command():
    worded = {for_person(each) for each in refusals()}
    assert len(worded) > 100
    assert not sorted(each for each in worded if FOR_PROGRAMS.search(each))


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("The title is empty. Call again with a few words.", "The title is empty."),
        ("`add_note` has 9 characters. Call again with less.", "The note has 9 characters. Shorten it."),
        (
            'No. It is "Run `tieline x`. Call again --now". inbox lists yours.',
            'No. It is "Run `tieline x`. Call again --now".',
        ),
    ],
)
def test_the_facts_and_what_a_user_wrote_stay(message, words):
    assert for_person(Refused("conflict", message)) == words
