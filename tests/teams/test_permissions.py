"""Who may use each route and each tool. One that is added without a row here fails the first two tests."""

import asyncio

import pytest
from fastapi.routing import iter_route_contexts

from broker.api.app import Application
from broker.api.dialects import DIALECTS, NATIVE
from broker.service.broker import open_broker
from broker.settings import Settings
from broker.tools.dispatch import STARTS, STOPS
from tests.support.agent import connect

RANKS = ANYONE, OBSERVER, DEVELOPER, ADMIN = "anyone", "observer", "developer", "admin"
ENDPOINTS = ["/mcp", "/mcp/debugmcp", "/mcp/dotnet", "/mcp/intellij"]
MCP_PATHS = [path for endpoint in ENDPOINTS for path in (endpoint, f"{endpoint}/sse")]
METADATA = "/.well-known/oauth-protected-resource"

# The least role, and what those who have it are answered. Each `{parameter}` is sent as `nothing`,
# with an empty object for a body, so many get no further than 400, 404 or 409.
ROUTES = {
    "GET /healthz": (ANYONE, 200),
    "GET /readyz": (ANYONE, 200),
    **{f"GET {METADATA}{path}": (ANYONE, 200) for path in ["", *MCP_PATHS]},
    **{f"POST {path}": (OBSERVER, 400) for path in MCP_PATHS},
    **{f"GET {path}/sse": (OBSERVER, 200) for path in ENDPOINTS},
    "GET /dap": (OBSERVER, 426),  # tests/ide has the roles of what is sent over its WebSocket
    "GET /openapi.json": (OBSERVER, 200),
    "HEAD /openapi.json": (OBSERVER, 200),
    "GET /metrics": (OBSERVER, 200),
    "GET /api/v1/pool": (OBSERVER, 200),
    "GET /api/v1/whoami": (OBSERVER, 200),
    "POST /api/v1/tools/{name}": (OBSERVER, 404),
    "PUT /api/v1/workspaces/{name}": (DEVELOPER, 400),
    "POST /api/v1/workspaces/{name}/manifest": (DEVELOPER, 200),
    "POST /api/v1/workspaces/{name}/files": (DEVELOPER, 409),
    "DELETE /api/v1/workspaces/{name}": (DEVELOPER, 204),
    "GET /api/v1/sessions/{session}/shares": (DEVELOPER, 404),
    "PUT /api/v1/sessions/{session}/shares/{user}": (DEVELOPER, 404),
    "DELETE /api/v1/sessions/{session}/shares/{user}": (DEVELOPER, 404),
    "GET /api/v1/git-credentials": (OBSERVER, 200),
    "PUT /api/v1/git-credentials": (DEVELOPER, 400),
    "DELETE /api/v1/git-credentials": (DEVELOPER, 404),
    "GET /api/v1/audit": (OBSERVER, 200),
    "GET /api/v1/audit/export": (OBSERVER, 200),
    "GET /api/v1/audit/head": (ADMIN, 200),
    "GET /api/v1/audit/verify": (ADMIN, 200),
    "GET /": (ANYONE, 200),
    "GET /console/{name}": (ANYONE, 404),
    "POST /api/v1/console/links": (OBSERVER, 201),
    "POST /api/v1/console/sign-in": (OBSERVER, 201),
    "POST /api/v1/console/sign-out": (OBSERVER, 204),
    "GET /api/v1/console/sessions": (OBSERVER, 200),
    "GET /api/v1/console/sessions/{session}": (OBSERVER, 404),
    "POST /api/v1/console/look/{name}": (OBSERVER, 404),
    "POST /api/v1/console/explanations": (DEVELOPER, 404),
    "DELETE /api/v1/console/explanations/{session}": (DEVELOPER, 404),
    "GET /api/v1/console/clients": (OBSERVER, 200),
    "GET /api/v1/tokens": (ADMIN, 200),
    "POST /api/v1/tokens": (ADMIN, 400),
    "DELETE /api/v1/tokens/{name}": (ADMIN, 404),
}

# The tools of each endpoint, under the least role. Those of /mcp are REST routes too.
TOOLS = {
    "/mcp": {
        OBSERVER: "list_workspaces list_sessions get_status list_breakpoints get_stack get_variables "
        "read_output read_source query_recording",
        DEVELOPER: "start_debugging restart_debugging stop_debugging set_breakpoints remove_breakpoints "
        "resume pause evaluate set_variable send_input attach explain_failure",
    },
    "/mcp/debugmcp": {
        OBSERVER: "list_breakpoints list_variable_names get_variables_values",
        DEVELOPER: "start_debugging stop_debugging restart_debugging step_over step_into step_out "
        "continue_execution pause_execution add_breakpoint add_logpoint remove_breakpoint "
        "clear_all_breakpoints evaluate_expression",
    },
    "/mcp/dotnet": {
        OBSERVER: "debug_ping man debug_list_breakpoints debug_stack_trace debug_variables "
        "debug_stop_context debug_variable_children",
        DEVELOPER: "debug_set_breakpoints debug_clear_breakpoints debug_launch debug_attach debug_continue "
        "debug_step_over debug_step_into debug_step_out debug_stop",
    },
    "/mcp/intellij": {
        OBSERVER: "ping list_projects list_breakpoints list_sessions get_debug_status get_stack_trace "
        "read_variables read_variable list_consoles read_console",
        DEVELOPER: "set_breakpoint remove_breakpoint toggle_breakpoint start_debugging stop_debugging "
        "resume pause step_over step_into step_out evaluate_expression",
    },
}

# For each required argument. None names anything that exists, so nothing is started.
ARGUMENTS = {
    **dict.fromkeys(["fileFullPath", "workingDirectory", "workspace_path", "target_path", "file"], "/none/x"),
    **dict.fromkeys(["name", "value", "expression", "logMessage"], "x"),
    **dict.fromkeys(["expressions", "variableNames"], ["x"]),  # noqa: RUF024
    **dict.fromkeys(["line", "variables_reference", "process_id"], 1),
}
POINTS = {"set_breakpoints": ["x.py:1"], "debug_set_breakpoints": [{"file_path": "x.cs", "line": 1}]}

SERVED = {dialect.path: dialect.tools for dialect in (NATIVE, *DIALECTS.values())}


def rows(endpoint):
    return {name: least for least, names in TOOLS[endpoint].items() for name in names.split()}


def arguments(endpoint, name):
    fields = SERVED[endpoint][name].request_type.model_fields
    known = ARGUMENTS | {"breakpoints": POINTS.get(name)}
    return {
        member.alias or key: known[member.alias or key]
        for key, member in fields.items()
        if member.is_required()
    }


def suffices(rank, least):
    return RANKS.index(rank) >= RANKS.index(least)


@pytest.fixture(params=RANKS)
def rank(request):
    return request.param


@pytest.fixture(params=["token", "oidc"])
def token(request, rank, broker, issuer):
    if rank == ANYONE:
        return None
    if request.param == "token":
        return broker.new_user(role=rank)[1]
    group = {OBSERVER: "support", DEVELOPER: "engineers", ADMIN: "operators"}[rank]
    return issuer.token(sub=f"table-{rank}", realm={"groups": [group]})


def test_every_route_has_a_row(tmp_path):
    async def application():
        async with open_broker(Settings(data_dir=tmp_path, backend="process")) as opened:
            return Application(opened)

    app = asyncio.run(application())
    served = {
        f"{method} {route.path_format}"
        for route in iter_route_contexts(app.api.routes)
        for method in route.methods or ["ANY"]
    }
    listed = {*ROUTES, *(f"POST /api/v1/tools/{name}" for name in rows("/mcp"))}
    plain = {row for row in listed if row.split()[1] in app.plain_routes}
    assert served == listed - plain
    assert {row.split()[1] for row in plain} == set(app.plain_routes)


def test_every_tool_has_a_row():
    assert {path: set(tools) for path, tools in SERVED.items()} == {path: set(rows(path)) for path in TOOLS}


def test_the_limits_know_each_endpoints_stop_and_start():
    for tools in SERVED.values():
        assert len(STOPS & tools.keys()) == 1
        assert STARTS & tools.keys()


def test_each_route_admits_its_roles_and_no_others(broker, rank, token):
    answered, expected = {}, {}
    headers = {"Accept": "application/json, text/event-stream", "X-Forwarded-For": "192.0.2.1"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    for row, (least, status) in ROUTES.items():
        method, template = row.split()
        path = "/".join("nothing" if part.startswith("{") else part for part in template.split("/"))
        query = {"server": "nothing.example"} if "git-credentials" in path else None
        with broker.http.stream(method, broker.url + path, headers=headers, params=query, json={}) as reply:
            answered[row] = reply.status_code
        expected[row] = status if suffices(rank, least) else 403 if token else 401
    assert answered == expected


def test_each_tool_over_rest_admits_its_roles_and_no_others(broker, rank, token):
    for name, least in rows("/mcp").items():
        status = broker.tool(name, token, **arguments("/mcp", name)).status_code
        expected = (200, 400, 404) if suffices(rank, least) else (403,) if token else (401,)
        assert status in expected, name


@pytest.mark.parametrize("path", MCP_PATHS)
@pytest.mark.parametrize("role", RANKS[1:])
def test_each_tool_over_mcp_admits_its_roles_and_no_others(broker, role, path):
    endpoint = path.removesuffix("/sse")
    with connect(broker, token=broker.new_user(role=role)[1], path=path) as agent:
        for name, least in rows(endpoint).items():
            text, is_error = agent.attempt(name, **arguments(endpoint, name))
            assert (is_error and f"needs the {least} role" in text) == (not suffices(role, least)), text
            assert not suffices(role, least) or " role, and " not in text


@pytest.mark.parametrize("path", MCP_PATHS)
def test_no_tool_over_mcp_answers_without_a_token(broker, path):
    endpoint = path.removesuffix("/sse")
    headers = {"Accept": "application/json, text/event-stream", "X-Forwarded-For": "192.0.2.1"}
    for name in rows(endpoint):
        params = {"name": name, "arguments": arguments(endpoint, name)}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        assert broker.ask("POST", path, None, headers, json=call).status_code == 401, name
