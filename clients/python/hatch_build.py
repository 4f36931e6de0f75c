"""Generates the message types from `proto/` whenever the package is built."""

import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateTypes(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        is_source_distribution = Path(self.root, "PKG-INFO").exists()  # which carries them already
        if not is_source_distribution:
            subprocess.run(["buf", "generate"], cwd=self.root, check=True)
