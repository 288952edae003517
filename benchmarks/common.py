"""What the benchmarks share."""

import os
import platform
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

PIXLOGIT = str(Path(sys.executable).with_name("pixlogit"))


def processor():
    info = Path("/proc/cpuinfo")
    fields = {}
    for line in info.read_text().splitlines() if info.exists() else []:
        key, _, value = line.partition(":")
        fields.setdefault(key.strip(), value.strip())
    extras = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in fields.get("flags", "")]
    family = f" (family {fields['cpu family']}, model {fields['model']})" if "cpu family" in fields else ""
    return f"{fields.get('model name', platform.processor())}{family}, {os.cpu_count()} cores, {' '.join(extras)}"


def data_folder():
    if "PIXLOGIT_TEST_DATA" not in os.environ:
        sys.exit("Set PIXLOGIT_TEST_DATA to the data folder.")
    return Path(os.environ["PIXLOGIT_TEST_DATA"])


def photo_set(name):
    return data_folder() / "photos" / name


def photo_features(folder):
    """The raw default features of every photo in a labelled folder, and the labels."""
    from pixlogit.photos.features.config import make_feature_config
    from pixlogit.photos.features.embedding import ExtractionConfig, embed_all
    from pixlogit.photos.read.folders import read_folders
    from pixlogit.support.parallel import Runtime

    dataset = read_folders(str(folder))
    job = ExtractionConfig.of(make_feature_config(None, None, None), Runtime())
    return np.array([m.vector for m in embed_all(dataset.items, job, Runtime())]), dataset.labels


def timed(*command, **environment):
    """Run a whole process. Returns its seconds, its peak memory in MB, and what it printed."""
    env = os.environ | {key: str(value) for key, value in environment.items()}
    # Linux starts a child's peak at that of its parent, so a fresh process stands between.
    with ProcessPoolExecutor(1, get_context("forkserver")) as launcher:
        return launcher.submit(_timed, list(map(str, command)), env).result()


def _timed(command, env):
    start = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, printed


class Served:
    """`label` or `serve` in a process of its own, on a free port."""

    def __init__(self, *arguments, **environment):
        command = [PIXLOGIT, *map(str, arguments), "--port", "0"]
        self.process = subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)
        self.address = urlsplit(self.process.stdout.readline().strip())
        self.local = threading.local()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def call(self, path, body=None):
        """Each thread keeps its connection while it is busy."""
        if time.monotonic() > getattr(self.local, "until", 0):
            self.local.connection = HTTPConnection(self.address.netloc)
        target = path + ("&" if "?" in path else "?") + self.address.query
        self.local.connection.request("POST" if body else "GET", target, body)
        response = self.local.connection.getresponse()
        content = response.read()
        self.local.until = time.monotonic() + 3
        if response.status != 200:
            sys.exit(f"{path}: {response.status} {content}")
        return content

    def megabytes(self, field):
        return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024
