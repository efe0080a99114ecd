"""schemathesis sends valid and invalid requests to every operation in the hub's own OpenAPI document."""

import json

import schemathesis
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.faults import fuzzing
from tests.faults.length import LONG, SEED, bounded
from tests.support.callers import fetch
from tieline.contract import wire


def operations(hub):
    """Those that take something away come last, so that the others still have it to work on."""
    document = json.loads(fetch(hub.url, f"{wire.API}openapi.json", None, hub.owner.headers, "GET").body)
    document["paths"] = {path: each for path, each in document["paths"].items() if "relay" not in path}
    found = [each.ok() for each in schemathesis.openapi.from_dict(document).get_all_operations()]
    return sorted(found, key=lambda each: each.path.endswith(("revoke", "remove", "delete", "block")))


def make_plausible(case, known, random):
    """Random text never names anything, so put in names that exist, and numbers at the edges of their types."""
    for fields in (case.body, case.query):
        for name, value in fields.items() if isinstance(fields, dict) else ():
            if name in known and isinstance(value, str | list) and random.random() < 0.7:
                fields[name] = random.choice(known[name])
            elif type(value) in (int, float) and random.random() < 0.5:
                fields[name] = random.choice([0, 1, 2**31, 2**53])


@bounded
def test_no_request_to_the_api_makes_the_hub_fail_or_break_its_schema(start_hub):
    hub = start_hub(**fuzzing.SETTINGS)
    known, carried_out = fuzzing.furnish(hub), set()
    callers = [hub.agent("claude").api.headers, hub.person().headers]
    every = operations(hub)

    def fuzz(operation):
        valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @seed(SEED)
        @settings(max_examples=100 if LONG else 5)
        @given(fuzzing.mostly(valid, invalid), st.randoms(use_true_random=True), st.sampled_from(["", "shell"]))
        def survives(case, random, text):
            make_plausible(case, known, random)
            case.body, case.query = fuzzing.harmless(case.body), fuzzing.harmless(case.query)
            for headers in callers:
                response = case.call(hub.url, headers=headers, params={"text": text}, timeout=60, allow_redirects=False)
                case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
                assert b"Refused: The hub failed" not in response.content
                if response.status_code == 200:
                    carried_out.add(operation.label)

        survives()

    for operation in every:
        fuzz(operation)
    print(f"\n{len(every)} operations, of which {len(carried_out)} answered 200 at least once")
    assert len(carried_out) > len(every) / 2, "most requests got no further than the argument checks"
