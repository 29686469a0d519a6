"""What the parts of the check share. It needs Python 3.8 and nothing else."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
PREFIX = HERE.parents[1]


class Skipped(Exception):
    """Raise it to end a part that this machine cannot run."""


def output_of(*command, statuses=(0,), **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    if result.returncode not in statuses:
        words = " ".join(map(str, command))
        raise SystemExit(f"'{words}' gave status {result.returncode}: {result.stderr.strip()}")
    return result.stdout


class Rig:
    def __init__(self, output, pace):
        self.output = output
        self.pace = pace

    def expect(self, holds, what):
        print(f"{'ok' if holds else 'FAIL':6}{what}")
        return holds

    def skip(self, why):
        print(f"{'skip':6}{why}")

    def note(self, text):
        """A finding that is neither right nor wrong."""
        for line in str(text).splitlines():
            print(f"{'':6}{line}")

    def sleep(self, seconds):
        time.sleep(seconds * self.pace)

    def gpugauge(self, *arguments, **options):
        return output_of(PREFIX / "bin/gpugauge", *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.gpugauge(*arguments, "--json", **options))

    def gpus(self, *arguments):
        """NVIDIA's GPUs in `status --all`, by address."""
        devices = self.json("status", "--all", *arguments)["devices"]
        return {d["pci"]: d for d in devices if (d["kind"], d["vendor"]) == ("gpu", "nvidia")}

    def smi(self, *arguments, **options):
        if not shutil.which("nvidia-smi"):
            raise SystemExit("nvidia-smi is not on the PATH; it comes with the driver")
        return output_of("nvidia-smi", *arguments, **options)

    def smi_log(self, *arguments):
        return ElementTree.fromstring(self.smi("-q", "-x", *arguments))

    @contextmanager
    def load(self, kind="gemm", settle=2):
        """Keep a GPU busy with "gemm", "launches" or "square". Gives its address."""
        command = [HERE / "load", kind, "200"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                address = process.stdout.readline().strip().lower()
                if not address:
                    raise SystemExit("the load did not start")
                self.sleep(settle)
                yield address[-len("0000:00:00.0") :]
                if process.poll() is not None:
                    raise SystemExit("the load ended early")
            finally:
                process.kill()
