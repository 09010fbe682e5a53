"""An environment for Harbor that needs no Docker: a scratch folder as the root, with the host's programs."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

FROM_HOST = ["/usr", "/bin", "/lib", "/lib64", "/etc"]


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type():
        return "bubblewrap"

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp())
        for folder in ["tmp", "logs/agent", "logs/verifier", "logs/artifacts"]:
            (self.root / folder).mkdir(parents=True)
        await self.upload_dir(self.environment_dir / "app", "/app")

    async def stop(self, delete):
        shutil.rmtree(self.root)

    def _on_host(self, path):
        return self.root / str(path).lstrip("/")

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._on_host(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._on_host(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._on_host(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._on_host(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        arguments = ["--die-with-parent", "--unshare-pid", "--bind", self.root, "/", "--dev", "/dev", "--proc", "/proc"]
        for folder in FROM_HOST:
            arguments += ["--ro-bind-try", folder, folder]
        process = await asyncio.create_subprocess_exec(
            shutil.which("bwrap"), *arguments, "--chdir", cwd or "/app", "bash", "-c", command,
            env={"PATH": "/usr/bin:/bin", "HOME": "/tmp", **(self._merge_env(env) or {})},
            stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.PIPE,
        )
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)
