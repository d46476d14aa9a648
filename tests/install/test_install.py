"""The quick half of installing. scripts/check_install.py does the rest, in clean environments."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.server import REPOSITORY

LOAD = """
import asyncio, json, sys
from comfy.cli_args import args
args.cpu, args.base_directory = True, sys.argv[2]
import nodes
from comfy_config.config_parser import extract_node_configuration

before = set(nodes.NODE_CLASS_MAPPINGS)
assert asyncio.run(nodes.load_custom_node(sys.argv[1]))
from dynavid_core.mini import WEIGHTS_FOLDER
print(json.dumps({
    "nodes": sorted(set(nodes.NODE_CLASS_MAPPINGS) - before),
    "paths": [str(WEIGHTS_FOLDER), *nodes.EXTENSION_WEB_DIRS.values()],
    "registry": extract_node_configuration(sys.argv[1]).model_dump(),
}))
"""


@pytest.fixture(scope="module")
def comfyui():
    return runpy.run_path(str(REPOSITORY / "scripts" / "serve_comfyui.py"))["comfyui_folder"]()


def requirements(lines):
    found = [Requirement(line) for line in lines if line.strip() and not line.startswith("#")]
    return {canonicalize_name(requirement.name): requirement for requirement in found}


def test_requirements_name_nothing_of_comfyuis_and_agree_with_the_wheels(comfyui):
    ours, theirs = (
        requirements((folder / "requirements.txt").read_text("utf-8").splitlines())
        for folder in (REPOSITORY, comfyui)
    )
    assert ours and not ours.keys() & theirs.keys()
    assert {specifier.operator for requirement in ours.values() for specifier in requirement.specifier} == {
        ">="
    }
    assert ours.items() <= requirements(requires("dynavid")).items()


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="the registry packs what git tracks")
def test_the_registrys_archive_loads_under_any_folder_name(comfyui, tmp_path):
    def tracked(*options):
        names = subprocess.check_output(["git", "ls-files", "-z", "--cached", *options], cwd=REPOSITORY)
        return {name for name in os.fsdecode(names).split("\0") if (REPOSITORY / name).is_file()}

    pack = tmp_path / "custom_nodes" / "my copy-v1.2 (été)"
    for name in tracked("--others", "--exclude-standard") - tracked(
        "--ignored", "--exclude-from=.comfyignore"
    ):
        (pack / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, pack / name)
    assert not (pack / "tests" / "conftest.py").exists() and list(pack.glob("workflows/*.json"))

    output = subprocess.check_output([sys.executable, "-c", LOAD, pack, tmp_path], cwd=comfyui)
    loaded = json.loads(output.splitlines()[-1])
    assert set(loaded["nodes"]) == {page.stem for page in pack.glob("nodes/web/docs/*.md")}
    assert len(loaded["paths"]) == 2
    assert all(path.startswith(str(pack)) and os.listdir(path) for path in loaded["paths"])  # noqa: PTH208
    project, comfy = loaded["registry"]["project"], loaded["registry"]["tool_comfy"]
    assert f'__version__ = "{project["version"]}"' in (pack / "nodes" / "__init__.py").read_text("utf-8")
    assert project["supported_os"] and project["supported_comfyui_version"] and comfy["publisher_id"]
