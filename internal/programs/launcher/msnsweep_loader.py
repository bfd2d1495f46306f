"""Finds the user's function, and says what went wrong in the user's own terms."""

import faulthandler
import importlib
import importlib.util
import inspect
import os
import sys
from types import ModuleType
from typing import Any, Callable, Dict

Function = Callable[..., Any]

START = os.getcwd()  # the user's code may move on from there


class Mistake(BaseException):
    """A fault that trying again would not cure. Users' `except Exception` lets it through."""


def explain(error: BaseException) -> str:
    """Returns the traceback, without the frames of the launcher and of Python's import machinery."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    hidden = ("<msnsweep_", "<frozen importlib", os.path.dirname(importlib.__file__))
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(hidden)]
    # The working folder is a private one, so its path would only mislead.
    return "".join(report.format()).replace('File "' + START + os.sep, 'File "').rstrip()


def find_numpy() -> Any:
    """Returns NumPy, or None where it is not installed."""
    return importlib.import_module("numpy") if importlib.util.find_spec("numpy") else None


def load(place: Dict[str, str]) -> Function:
    faulthandler.enable()
    sys.argv[:] = [place["file"] or place["module"]]
    root, file = place["root"] or START, place["file"]
    sys.path.insert(0, root)
    try:
        found: Any = importlib.import_module(place["module"]) if place["module"] else import_file(root, file)
    except (Exception, SystemExit) as error:
        advice = ""
        if isinstance(error, (SystemExit, EOFError)):
            advice = '\nPut what the file does as a script under if __name__ == "__main__":'
        elif isinstance(error, ImportError):
            advice = f"\nThe interpreter is {sys.executable}; the key python names another."
        raise Mistake(f"cannot be imported:\n{explain(error)}{advice}") from None
    for name in place["name"].split("."):
        if not hasattr(found, name):
            others = [key for key, value in getattr(found, "__dict__", {}).items() if inspect.isfunction(value)]
            raise Mistake(f"there is no {name} in {sys.argv[0]}; its functions are: {', '.join(others) or 'none'}")
        found = getattr(found, name)
    if not callable(found):
        raise Mistake(f"{place['name']} is a {type(found).__name__}, not a function")
    function: Function = found
    return function


def import_file(root: str, file: str) -> ModuleType:
    """Runs a file as a module of its own name, so that pickle and multiprocessing find what it defines."""
    path = os.path.join(root, file)
    folder, name = os.path.split(path[: -len(".py")])
    package = []
    top = folder
    while top != root and os.path.isfile(os.path.join(top, "__init__.py")):
        top, part = os.path.split(top)
        package.append(part)
    sys.path[:0] = [entry for entry in dict.fromkeys([folder, top]) if entry != root]
    if package:
        importlib.import_module(".".join(reversed(package)))
    name = ".".join([*reversed(package), name.replace(".", "_")])
    if getattr(sys.modules.get(name), "__file__", None) == path:
        return sys.modules[name]  # its package has imported it
    if name in sys.modules:
        name += "_of_the_user"
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with open(path, "rb") as source:  # never cached bytecode, which misses an edit within the same second
        code = compile(source.read(), path, "exec")
    exec(code, vars(module))
    return module


def check_signature(function: Function, positional: str, named: Dict[str, Any]) -> None:
    """Makes sure that the function takes these arguments. positional has their names, with commas between them."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # compiled code need not have one
        return
    try:
        signature.bind(*positional.split(","), **named)
    except TypeError as error:
        call = ", ".join([positional, *(f"{name}={value!r:.40}" for name, value in named.items())])
        hint = "; x holds all the variables, as a dict if they have names" if positional == "x" else ""
        raise Mistake(f"takes {signature}, but is called with ({call}): {error}{hint}") from None


def takes_seed(function: Function) -> bool:
    try:
        return "seed" in list(inspect.signature(function).parameters)[1:]
    except (TypeError, ValueError):
        return False
