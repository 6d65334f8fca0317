"""What this machine is, and the most that it can do."""

import functools
import json
import os
import platform
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import cache


@functools.cache
def _cpu_field(name: str) -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return ""


def processor() -> str:
    name, family, model = map(_cpu_field, ("model name", "cpu family", "model"))
    return f"{name} (family {family}, model {model})" if name else platform.machine()


def fingerprint() -> tuple[str, str]:
    """What code compiled or tuned for this machine depends on."""
    return processor(), _cpu_field("flags") or _cpu_field("Features")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def others_cpu_seconds() -> float:
    """The CPU time of all other processes since boot, including what a hypervisor took."""
    user, nice, system, _, _, irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK") - time.process_time()


def _status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def reset_peak_memory() -> int:
    """Gives the bytes that this process has resident now."""
    Path("/proc/self/clear_refs").write_text("5")
    return _status_bytes("VmRSS")


def peak_memory() -> int:
    return _status_bytes("VmHWM")


def loopback_bytes() -> int:
    """What all processes have sent over the loopback interface, with the packets' headers."""
    return int(re.findall(r"\blo:\s*(\d+)", Path("/proc/net/dev").read_text())[0])


def last_level_cache_bytes() -> int:
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return 1024 * max((int(size.read_text().strip().removesuffix("K")) for size in sizes), default=0)


@dataclass(frozen=True)
class Ceilings:
    flops_per_second: float
    bytes_per_second: float

    def seconds(self, flops: int, bytes_read: int) -> float:
        """The least time for this work. What fits in the cache need not come from memory."""
        from_memory = bytes_read if bytes_read > last_level_cache_bytes() else 0
        return max(flops / self.flops_per_second, from_memory / self.bytes_per_second)


def measure_ceilings(threads: int) -> Ceilings:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "ceilings")
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-pthread", "-D_GNU_SOURCE"]
        compiler = os.environ.get("CC", "cc").split()
        subprocess.run([*compiler, *flags, cache.SOURCES / "ceilings.c", "-o", program], check=True)
        return Ceilings(**json.loads(subprocess.check_output([program, str(threads)])))
