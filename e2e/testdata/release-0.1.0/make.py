"""Writes the folders beside this file with release 0.1.0 (commit 5ac038d).

    unshare --uts python3 make.py MSNSWEEP MNIST_DIR

study/ holds the sweeps and their output folders as a user left them, undisturbed/
the results of the same sweeps run in one go, and reports/ that release's reports.
The folders stand for what users have on disk: never remake them with a later build.
"""

import random
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Plans and manifests record this path, and rows the host's name.
STUDY = Path("/tmp/study")
HOST = "node1"
MSNSWEEP, MNIST = (str(Path(argument).resolve()) for argument in sys.argv[1:])
FUNCTION_ALGORITHMS = "msn msn-plus cmaes de es fem lshade pgpe pso random sa"


def call(line: str) -> str:
    command = [MSNSWEEP, *line.split()]
    return subprocess.check_output(command, cwd=STUDY, text=True)


def start(line: str) -> subprocess.Popen[str]:
    command = [MSNSWEEP, *line.split()]
    return subprocess.Popen(
        command, cwd=STUDY, text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def saved_steps(checkpoint: Path) -> int:
    state = checkpoint.read_bytes().split(b"\n", 2)[2]
    return int(struct.unpack_from("<q", state)[0])


def interrupt(line: str, folder: str, steps: range) -> None:
    """Tries Ctrl-C at other moments, until it leaves a checkpoint within those steps."""
    scratch, delay = STUDY / "scratch", 0.002
    for _ in range(300):
        shutil.rmtree(scratch, ignore_errors=True)
        process = start(f"{line} --jobs 2 --out scratch")
        assert process.stderr
        next(news for news in process.stderr if news.startswith("2 cores"))
        time.sleep(delay * random.uniform(0.5, 1.5))
        process.send_signal(signal.SIGINT)
        process.communicate()
        saved = [saved_steps(path) for path in scratch.glob("checkpoints/*")]
        if saved and saved[0] in steps:
            break
        late = (scratch / "runs").exists() or bool(saved and saved[0] > steps.start)
        delay *= 0.8 if late else 1.25
        delay = max(delay, 0.0002)
    else:
        sys.exit(f"{line} was never stopped within {steps}")
    checkpoints = STUDY / folder / "checkpoints"
    shutil.copytree(scratch / "checkpoints", checkpoints, dirs_exist_ok=True)
    shutil.rmtree(scratch)


def make_functions() -> None:
    """Seed 0 is done. Seed 1 has checkpoints, and a plan that was never submitted."""
    sweep = "functions.toml --device cpu"
    call(f"run {sweep} --out undisturbed/functions")
    call(f"run {sweep} --out functions --seeds 0-0")
    for name in FUNCTION_ALGORITHMS.split():
        line = f"run {sweep} --seeds 1-1 --algorithms {name}"
        interrupt(line, "functions", range(5, 200))
    call(f"plan {sweep} --out functions --tasks 2")
    shutil.rmtree(STUDY / "functions" / "bin")


def make_networks() -> None:
    """Seed 0 is done and has its weights. Seed 1 has checkpoints."""
    sweep = "networks.toml --device cpu --data data"
    call(f"run {sweep} --out undisturbed/networks")
    call(f"run {sweep} --out networks --seeds 0-0")
    for name in ("msn", "sgd"):
        line = f"run {sweep} --seeds 1-1 --algorithms {name}"
        interrupt(line, "networks", range(20, 100))


def make_programs() -> None:
    """Two runs failed, and two were killed after 12 of their 20 slow evaluations."""
    (STUDY / "licence").touch()
    call("run programs.toml --out undisturbed/programs")
    (STUDY / "licence").unlink()
    (STUDY / "stall").touch()
    process = start("run programs.toml --out programs --jobs 4 --save-every 10ms")
    time.sleep(5)
    process.kill()
    process.wait()
    (STUDY / "stall").unlink()
    (STUDY / "evaluated.log").unlink()


def main() -> None:
    socket.sethostname(HOST)
    STUDY.mkdir()
    for source in [*HERE.glob("study/*.toml"), *HERE.glob("study/*.sh")]:
        shutil.copy(source, STUDY)
    (STUDY / "data").symlink_to(MNIST)
    call("run paper --device cpu --seeds 2 --out paper")
    make_functions()
    make_networks()
    make_programs()
    (STUDY / "data").unlink()

    for name in ("study", "undisturbed", "reports"):
        shutil.rmtree(HERE / name, ignore_errors=True)
    (HERE / "reports").mkdir()
    (HERE / "reports" / "paper.txt").write_text(call("report paper"))
    for name in ("paper", "functions", "networks"):
        table = call(f"report {name} --format csv")
        (HERE / "reports" / f"{name}.csv").write_text(table)
    for manifest in STUDY.glob("undisturbed/*/sweep.json"):
        manifest.unlink()
    shutil.move(STUDY / "undisturbed", HERE)
    shutil.move(STUDY, HERE / "study")


if __name__ == "__main__":
    main()
