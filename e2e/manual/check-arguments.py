#!/usr/bin/env python3
"""Run a script until argparse has accepted its arguments, with mocks for all that it imports from outside."""

import argparse
import builtins
import runpy
import sys
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

del sys.argv[0]
script = Path(sys.argv[0])
sys.path[0] = str(script.parent)
real_import = builtins.__import__
real_parse = argparse.ArgumentParser.parse_args


def import_or_mock(name: str, *details: Any, **options: Any) -> Any:
    importer = Path(sys._getframe(1).f_code.co_filename)
    package = name.partition(".")[0]
    is_outside = package not in sys.stdlib_module_names and not (script.parent / f"{package}.py").exists()
    if is_outside and importer.resolve().parent == script.resolve().parent:
        return MagicMock()
    return real_import(name, *details, **options)


def parse_and_exit(parser: argparse.ArgumentParser) -> None:
    real_parse(parser)
    sys.exit(0)


with patch("argparse.ArgumentParser.parse_args", parse_and_exit), patch("builtins.__import__", import_or_mock):
    runpy.run_path(str(script), run_name="__main__")
sys.exit(f"{script} parsed no arguments")
