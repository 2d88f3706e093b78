"""The driver and the fake use only what SR Research's packages really have.

Those are inspected in another process, which never makes an EyeLink and so opens no connection.
"""

import ast
import inspect
import json
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pylink
import pytest
from EyeLinkCoreGraphicsPsychoPy import EyeLinkCoreGraphicsPsychoPy
from pylink._data import SampleData

import gazespan.devices.eyelink

# By the name that the driver gives each in its source.
FAKES = {
    "pylink": pylink,
    "eyelink": pylink.EyeLink,
    "sample": pylink.Sample,
    "data": SampleData,
    "event": pylink.MessageEvent,
    "graphics": EyeLinkCoreGraphicsPsychoPy,
}
OTHER_LIBRARIES = {"colorSpace", "mouseVisible", "clientSize", "clearEvents"}

INSPECT = r"""
import inspect, json, re, sys
sys.path.insert(0, sys.argv[1])
import pylink

def parameters(name, thing):
    try:
        found = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
        return [sum(p.default is p.empty for p in found), len(found)]
    except (ValueError, TypeError):  # compiled: the docstring starts with the signature
        documented = re.match(rf"\s*{name}\s*\((.*?)\)", thing.__doc__ or "")
        found = documented and re.findall(r"[^,\s][^,]*", documented[1])
        return None if found is None else [sum("=" not in p for p in found), len(found)]

def members(owner):
    return {
        name: parameters(name, thing) if callable(thing) else thing
        for name, thing in inspect.getmembers(owner)
        if not name.startswith("_") and (callable(thing) or isinstance(thing, int))
    }

owners = dict(pylink=pylink, eyelink=pylink.EyeLink, sample=pylink.Sample,
              data=pylink.tracker.SampleData, event=pylink.MessageEvent)
print(json.dumps({name: members(owner) for name, owner in owners.items()}))
"""


def installed(distribution):
    try:
        return Path(metadata.distribution(distribution).locate_file(""))
    except metadata.PackageNotFoundError:
        reason = f"{distribution} is not installed; it comes with the eyelink extra"
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)


@pytest.fixture(scope="module")
def real():
    """By owner and name: a constant's value, or the fewest and most arguments of a call."""
    command = [sys.executable, "-I", "-c", INSPECT, installed("sr-research-pylink")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    owners = json.loads(printed.splitlines()[-1])

    # Importing the graphics needs a display, so their source is read instead.
    name = EyeLinkCoreGraphicsPsychoPy.__name__
    package = installed("psychopy-eyelink-coregraphics") / name
    assert f"from .{name} import {name}" in (package / "__init__.py").read_text(encoding="utf-8")
    tree = ast.parse((package / f"{name}.py").read_bytes())
    (graphics,) = [node for node in tree.body if getattr(node, "name", "") == name]
    owners["graphics"] = {
        node.name: [len(node.args.args) - 1 - len(node.args.defaults), len(node.args.args) - 1]
        for node in graphics.body
        if isinstance(node, ast.FunctionDef)
    }
    return owners


def driver_uses():
    """(owner, name, the call or None) for each attribute in the driver's source."""
    for path in Path(gazespan.devices.eyelink.__file__).parent.glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if isinstance(node, ast.Attribute):
                owner = ast.unparse(node.value).split(".")[-1].lstrip("_")
                yield owner, node.attr, calls.get(node)


def test_no_vendor_call_escapes_these_checks():
    strays = {
        name
        for owner, name, _ in driver_uses()
        if re.match(r"[a-z]+[A-Z]", name) and owner not in FAKES
    }
    assert strays == OTHER_LIBRARIES


def test_all_that_the_driver_uses_is_real(real):
    uses = [use for use in driver_uses() if use[0] in FAKES]
    assert {owner for owner, _, _ in uses} == set(FAKES)
    for owner, name, call in uses:
        assert name in real[owner], f"{owner}.{name}"
        if call:
            fewest, most = real[owner][name]
            assert not call.keywords, f"{name}: compiled functions take no keywords"
            assert fewest <= len(call.args) <= most, f"{owner}.{name}"


@pytest.mark.parametrize("owner", FAKES)
def test_all_that_the_fake_offers_is_real(real, owner):
    for name, thing in inspect.getmembers(FAKES[owner]):
        if name.startswith("_"):
            continue
        assert name in real[owner], name
        if isinstance(thing, int):
            assert thing == real[owner][name], name
        elif inspect.isfunction(thing):
            taken = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
            fewest, most = real[owner][name]
            assert fewest <= sum(p.default is p.empty for p in taken) <= len(taken) <= most, name


def test_the_graphics_are_made_from_a_connection_and_a_window(real):
    fewest, most = real["graphics"]["__init__"]
    assert fewest <= 2 <= most
