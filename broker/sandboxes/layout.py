"""What is the same in every container sandbox, on Docker and on Kubernetes."""

TOOLS = "/opt/debug-broker"
# Debian's Python through its own copy of the dynamic loader: it needs nothing of the image.
RUNTIME = (f"{TOOLS}/runtime/ld.so", "--library-path", f"{TOOLS}/runtime/lib", f"{TOOLS}/runtime/bin/python3")
SUPERVISOR = (*RUNTIME, "-I", "-S", f"{TOOLS}/broker/supervisor/__main__.py")
TOOL_PLACES = {
    "python": "python3",
    "debugpy": f"{TOOLS}/debugpy",
    "debuggee": f"{TOOLS}/broker/languages/python/debuggee",
    "uv": f"{TOOLS}/bin/uv",
    "managers": f"{TOOLS}/managers",
}
FOLDERS = {"workspace": "/workspace", "home": "/home/debug", "scratch": "/tmp"}
# A new volume belongs to root unless the image has prepared its folder. In a project's own image the
# folders are therefore made inside one volume, before the container starts.
OWN_IMAGE_VOLUME = "/sandbox"
OWN_IMAGE_FOLDERS = {name: f"{OWN_IMAGE_VOLUME}/{name}" for name in FOLDERS}
USER_ID = 10001
LINK_PORT = 7438

DEPLOYMENT_LABEL = "debug-broker.deployment"

# To trace a process of any user, even under Yama; to open its memory in /proc; and to pause it by a signal.
# Only root is given capabilities. No code of the project's is built or run in a sidecar.
SIDECAR_CAPABILITIES = ("SYS_PTRACE", "DAC_OVERRIDE", "KILL")
