"""How a test starts each real client, plays its model, and gives the approvals that a user would give."""

import json
import shlex
import subprocess
import tempfile
import time

import tomlkit

from tests.real_clients.dialects import Step
from tests.real_clients.model import PATIENCE

KEY = "a-dummy-key-for-the-scripted-model"


class Conversation:
    """The test plays the model. Each step returns what the model is shown next."""

    def __init__(self, driver, seat=None, cwd=None):
        self.driver, self.lab = driver, driver.lab
        self.seat = seat or self.lab.model.seat()
        self.cwd = cwd or self.lab.repository

    @property
    def request(self):
        """The request that the client is waiting on."""
        self.seat.listen()
        return self.seat.request

    def listen(self):
        return self.seat.listen()

    def begin(self, tool, **arguments):
        """Call one of Tieline's tools and leave it running; `listen` gives its result."""
        self.seat.answer(self.driver.tieline_step(tool, arguments))

    def call(self, tool, **arguments):
        """Call one of Tieline's tools."""
        self.begin(tool, **arguments)
        return self.listen()

    def use(self, tool, arguments, namespace=None):
        """Call one of the client's own tools."""
        self.seat.answer(Step(tool=tool, arguments=arguments, namespace=namespace))
        return self.listen()

    def read(self, path):
        return self.use(*self.driver.read_step(str(self.cwd / path)))

    def create(self, path, text):
        return self.use(*self.driver.create_step(self.cwd, path, text))

    def delegate(self):
        """Start a subagent, and return its conversation."""
        helper = Conversation(self.driver, cwd=self.cwd)
        self.seat.answer(self.driver.subagent_step(f"Help out. {helper.seat.tag}"))
        return helper

    def say(self, words="Done."):
        """End the turn."""
        self.seat.answer(Step(words))


class Run(Conversation):
    """A headless run."""

    def __init__(self, driver, argv, seat, cwd, prompt):
        super().__init__(driver, seat, cwd)
        self._out, self._err = (tempfile.TemporaryFile("w+", dir=self.lab.root) for _ in range(2))  # noqa: SIM115
        self.process = subprocess.Popen(
            argv, cwd=self.cwd, env=self.lab.env, stdin=subprocess.PIPE, stdout=self._out, stderr=self._err, text=True
        )
        self.process.stdin.write(f"{prompt} {self.seat.tag}")
        self.process.stdin.close()
        self.seat.diagnose = lambda: _printed(self._out) + _printed(self._err)

    def finish(self, words="Done."):
        """End the turn and the run, and return what the client printed."""
        self.say(words)
        assert self.process.wait(PATIENCE) == 0, self.seat.diagnose()
        return _printed(self._out)


class Window(Conversation):
    """The client's interactive screen, in a tmux server of the lab's own."""

    def __init__(self, driver, argv, seat):
        super().__init__(driver, seat)
        self.name = self.seat.tag.strip("[]").replace(" ", "-")
        self.seat.diagnose = self.screen
        command = shlex.join(argv) + "; cat"
        self._tmux("new-session", "-d", "-s", self.name, "-x", "160", "-y", "50", "-c", str(self.cwd), command)

    def _tmux(self, *args):
        return self.lab.run("tmux", "-f", "/dev/null", "-S", str(self.lab.root / "run" / "tmux"), *args)

    def screen(self):
        return self._tmux("capture-pane", "-p", "-t", self.name)

    def shows(self, text):
        self.lab.until(lambda: text in self.screen(), self.screen)

    def press(self, *keys):
        self._tmux("send-keys", "-t", self.name, *keys)

    def type(self, text):
        self.press("-l", text)
        self.shows(text)

    def choose(self, option):
        """Pick an option in a dialog. A dialog may ignore keys at first, so each press is checked and repeated."""
        self.shows(option)

        def chosen():
            before = self.screen()
            line = next((line for line in before.splitlines() if option in line), None)
            if line:
                self.press("Enter" if line.strip().startswith(("❯", "›")) else "Down")
                deadline = time.monotonic() + 2
                while self.screen() == before and time.monotonic() < deadline:
                    time.sleep(0.05)
            return line is None

        self.lab.until(chosen, self.screen)

    def enter(self, text):
        self.type(text)
        self.press("End", "Enter")


def _printed(file):
    with open(f"/proc/self/fd/{file.fileno()}") as again:
        return again.read()


class Driver:
    def __init__(self, lab):
        self.lab = lab
        self.sign_in()

    def run(self, *flags, seat=None, cwd=None, prompt="Get to work."):
        """Start a headless run. Pass the `seat` of an earlier one when resuming it."""
        return Run(self, [*self.headless, *flags], seat, cwd, prompt)

    def empty_window(self):
        """A window that has had no prompt."""
        return Window(self, self.interactive, self.lab.model.untagged)

    def window(self, *flags, prompt="Get to work."):
        seat = self.lab.model.seat()
        return Window(self, [*self.interactive, *flags, f"{prompt} {seat.tag}"], seat)

    def playing(self, seat):
        """Play the model for a client that something else starts."""
        return Conversation(self, seat)

    def tieline_step(self, tool, arguments):
        return Step(tool=self.tool_name(tool), arguments=arguments)

    def approve(self, folder):
        pass

    def _update(self, path, **values):
        path = self.lab.home / path
        before = json.loads(path.read_text()) if path.exists() else {}
        for key, value in values.items():
            before[key] = {**before.get(key, {}), **value} if isinstance(value, dict) else value
        self.lab.write(path, json.dumps(before))


class Claude(Driver):
    headless = ("claude", "-p", "--output-format", "json", "--permission-mode", "acceptEdits")
    interactive = ("claude", "--permission-mode", "manual")
    tools = "mcp__tieline"
    resume = ("--continue",)

    def sign_in(self):
        quiet = ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")
        self.lab.env |= dict.fromkeys(quiet, "1")
        self.lab.env |= {"ANTHROPIC_BASE_URL": self.lab.model.url, "ANTHROPIC_API_KEY": KEY}
        self.lab.env["CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"] = "false"  # it would ask the model between turns
        self.lab.env["CLAUDE_CODE_MAX_RETRIES"] = "0"  # it would repeat a failed request for minutes
        self.lab.env["CLAUDE_CODE_TMPDIR"] = self.lab.env["TMPDIR"]
        answers = {"approved": [KEY[-20:]], "rejected": []}
        self._update(".claude.json", hasCompletedOnboarding=True, theme="dark", customApiKeyResponses=answers)

    def approve(self, folder):
        self._update(".claude.json", projects={str(folder): {"hasTrustDialogAccepted": True}})
        self.lab.write(folder / ".claude/settings.local.json", json.dumps({"enabledMcpjsonServers": ["tieline"]}))

    def tool_name(self, tool):
        return f"{self.tools}__{tool}"

    def subagent_step(self, prompt):
        return Step(tool="Agent", arguments={"description": "Help", "prompt": prompt, "run_in_background": False})

    def read_step(self, path):
        return "Read", {"file_path": path}

    def create_step(self, cwd, path, text):
        return "Write", {"file_path": str(cwd / path), "content": text}


class Codex(Driver):
    headless = ("codex", "exec", "--json", "--sandbox", "workspace-write")
    interactive = ("codex",)
    resume = ("resume", "--last", "-")

    def sign_in(self):
        self.lab.env["SCRIPTED_KEY"] = KEY
        self.config = self.lab.home / ".codex" / "config.toml"
        provider = {"name": "scripted", "base_url": f"{self.lab.model.url}/v1", "env_key": "SCRIPTED_KEY"}
        provider |= {"request_max_retries": 0, "stream_max_retries": 0}
        settings = {
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "model_providers": {"scripted": {**provider, "wire_api": "responses"}},
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": dict.fromkeys(("plugins", "apps", "daemon_updates"), False),
        }
        self.lab.write(self.config, tomlkit.dumps(settings))

    def approve(self, folder):
        """Trust the folder, then mark as reviewed each hook that Codex itself lists, as its /hooks screen does."""
        settings = tomlkit.parse(self.config.read_text()).unwrap()
        settings.setdefault("projects", {})[str(folder)] = {"trust_level": "trusted"}
        self.config.write_text(tomlkit.dumps(settings))
        names = ("trusted_hash", "trusted_content_hash")  # only a plugin's hook has the second
        reviewed = {
            hook["key"]: dict(zip(names, hook["currentHash"].split("/"), strict=False)) for hook in self.hooks(folder)
        }
        settings.setdefault("hooks", {}).setdefault("state", {}).update(reviewed)
        self.config.write_text(tomlkit.dumps(settings))

    def hooks(self, folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(["codex", "app-server"], cwd=folder, env=self.lab.env, **pipes) as server:
            calls = {
                "initialize": {"clientInfo": {"name": "test", "version": "1"}},
                "hooks/list": {"cwds": [str(folder)]},
            }
            for method, params in calls.items():
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == method)
        return answer["result"]["data"][0]["hooks"]

    def tool_name(self, tool):
        return f"mcp__tieline.{tool}"

    def tieline_step(self, tool, arguments):
        return Step(tool=tool, arguments=arguments, namespace="mcp__tieline")

    def subagent_step(self, prompt):
        arguments = {"task_name": "help", "message": prompt, "fork_turns": "none"}
        return Step(tool="spawn_agent", arguments=arguments, namespace="collaboration")

    def read_step(self, path):
        return "exec", f"text(await tools.exec_command({json.dumps({'cmd': shlex.join(['cat', path])})}))"

    def create_step(self, cwd, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
        return "exec", f"text(await tools.apply_patch({json.dumps(patch)}))"


class Gemini(Driver):
    headless = ("gemini", "--model", "gemini-2.5-pro", "--approval-mode", "auto_edit", "--output-format", "json")
    interactive = ("gemini", "--model", "gemini-2.5-pro", "--prompt-interactive")
    resume = ("--resume", "latest")

    def sign_in(self):
        self.lab.env |= {"GOOGLE_GEMINI_BASE_URL": self.lab.model.url, "GEMINI_API_KEY": KEY}
        self._update(
            ".gemini/settings.json",
            security={"auth": {"selectedType": "gemini-api-key"}},
            privacy={"usageStatisticsEnabled": False},
            general={"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        )

    def approve(self, folder):
        self._update(".gemini/trustedFolders.json", **{str(folder): "TRUST_FOLDER"})

    def tool_name(self, tool):
        return f"mcp_tieline_{tool}"

    def read_step(self, path):
        return "read_file", {"file_path": path}

    def create_step(self, cwd, path, text):
        return "write_file", {"file_path": path, "content": text}


class OpenCode(Driver):
    headless = ("opencode", "run", "--format", "json")
    interactive = ("opencode", "--prompt")
    resume = ("--continue",)

    def sign_in(self):
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.lab.env |= {f"OPENCODE_DISABLE_{each}": "1" for each in off} | {"npm_config_offline": "true"}
        options = {"baseURL": f"{self.lab.model.url}/v1", "apiKey": KEY}
        self._update(
            ".config/opencode/opencode.json",
            model="scripted/model",
            share="disabled",
            enabled_providers=["scripted"],
            provider={"scripted": {"npm": "@ai-sdk/anthropic", "models": {"model": {}}, "options": options}},
        )

    def tool_name(self, tool):
        return f"tieline_{tool}"

    def subagent_step(self, prompt):
        return Step(tool="task", arguments={"description": "Help", "prompt": prompt, "subagent_type": "general"})

    def read_step(self, path):
        return "read", {"filePath": path}

    def create_step(self, cwd, path, text):
        return "write", {"filePath": str(cwd / path), "content": text}


BY_NAME = {"claude": Claude, "codex": Codex, "gemini": Gemini, "opencode": OpenCode}
