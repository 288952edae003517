import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import write_shapes

pytestmark = pytest.mark.slow

SESSION = """
import sys
from pixlogit.cli.main import run
from pixlogit.photos.backbone.weights import BACKBONES, Backbone

BACKBONES["dinov2-small"] = {backbone!r}
commands = ["train data --size 56", "predict data.pixlogit data", "explain data.pixlogit data/disc/0000.png -o a.html"]
commands += ["export data.pixlogit", "train t.csv --target y", "predict t.pixlogit t.csv", "export t.pixlogit"]
for command in commands:
    try:
        run(command.split())
    except SystemExit as stop:
        assert not stop.code, stop.code
assert "openvino_telemetry" not in sys.modules
"""
LOOPBACK = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"


def connections(code, folder, environment):
    """strace sees the system calls of native code and of child processes too, and makes each attempt fail."""
    calls = "connect,sendto,sendmsg,sendmmsg"
    trace = ["strace", "-f", "--seccomp-bpf", "-o", "calls", f"--trace={calls}", f"--inject={calls}:error=ENETUNREACH"]
    run = subprocess.run([*trace, sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    return re.findall(r".*AF_INET.*", Path(folder, "calls").read_text())


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_with_the_weights_on_disk_nothing_opens_a_connection(tmp_path, stand_in):
    snapshot = tmp_path / "hub" / "models--stand--in" / "snapshots" / stand_in.revision
    shutil.copytree(os.environ["PIXLOGIT_WEIGHTS"], snapshot)
    write_shapes(tmp_path / "data", 8, 8)
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n % 7 + n % 2}.5,{n % 2}\n" for n in range(60)))
    # As on a user's machine: no CI flag or opt-out that would quieten a library for us.
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
    assert connections(LOOPBACK, tmp_path, environment)  # the check can see one
    assert connections(SESSION.format(backbone=stand_in), tmp_path, environment) == []
