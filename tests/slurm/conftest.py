"""A private one-node Slurm cluster on loopback, without accounting. axsweep and its jobs run as an ordinary user."""

import ipaddress
import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.slurm.ordinary_user import USER, private_view, write_launcher
from tests.sweep.builders import wait_until

PATH = f"{os.environ['PATH']}:/usr/sbin"
CONFIG = """\
ClusterName=lab
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs={cpus} RealMemory=64000 Features=fast State=UNKNOWN
PartitionName=main Nodes=node1 Default=YES State=UP
PartitionName=hidden Nodes=node1 Hidden=YES
PartitionName=per_node Nodes=node1 MaxMemPerNode=4000 Hidden=YES
PartitionName=per_cpu Nodes=node1 MaxMemPerCPU=100
PartitionName=short Nodes=node1 MaxTime=2
"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


@pytest.fixture(scope="session")
def cluster():
    programs = {name: shutil.which(name, path=PATH) for name in ("munged", "slurmctld", "slurmd", "sbatch", "srun")}
    if not all(programs.values()) or os.geteuid() != 0:
        pytest.skip("needs root, and the packages slurmctld, slurmd, slurm-client and munge")
    host = socket.gethostname().partition(".")[0]
    if not ipaddress.ip_address(socket.gethostbyname(host)).is_loopback:
        pytest.skip("Slurm would listen on the host name's address, which is not loopback")
    with tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp") as name, private_view(Path(name)) as enter:
        folder = Path(name)
        folder.chmod(0o755)
        write_launcher(folder / "python", enter)
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o400)
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        facts = {
            "host": host,
            "ports": free_ports(2),
            "user": pwd.getpwuid(os.getuid()).pw_name,
            "cpus": os.cpu_count(),
        }
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, **facts))
        env = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}

        def daemon(program, *words):
            with open(folder / f"{program}.log", "w") as log:
                return subprocess.Popen(
                    [*enter, "env", "-C", folder, programs[program], *words], env=env, stdout=log, stderr=log
                )

        def ask(*command):
            return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()

        files = {"key-file": "key", "socket": "munge.socket", "pid-file": "munged.pid", "seed-file": "seed"}
        daemons = [daemon("munged", "--foreground", "--force", *(f"--{k}={folder / v}" for k, v in files.items()))]
        try:
            wait_until((folder / "munge.socket").exists)
            daemons += [daemon("slurmctld", "-D"), daemon("slurmd", "-D", "-N", "node1")]
            wait_until(lambda: ask("sinfo", "--partition=main", "--noheader", "--format=%T") == "idle", seconds=60)
            yield env["SLURM_CONF"]
            ask("scancel", f"--user={USER}")
            wait_until(lambda: not ask("squeue", "--noheader"))
        finally:
            for process in reversed(daemons):
                process.terminate()
                process.wait(30)


@pytest.fixture(autouse=True)
def on_the_cluster(cluster, isolated, monkeypatch):
    """The test works in the user's home, and what it starts with `sys.executable` runs as the user."""
    home = tempfile.mkdtemp(dir=Path(cluster).parent)
    shutil.chown(home, USER)
    monkeypatch.chdir(home)
    for name in ("HOME", "TMPDIR", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, home)
    monkeypatch.setenv("AXSWEEP_LOCK", f"{home}/machine.lock")
    monkeypatch.setenv("SLURM_CONF", cluster)
    monkeypatch.setattr(sys, "executable", str(Path(cluster).with_name("python")))
