"""A private one-node Slurm cluster on loopback, without accounting."""

import ipaddress
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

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
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs={cpus} Features=fast State=UNKNOWN
PartitionName=main Nodes=node1 Default=YES State=UP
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
    with tempfile.TemporaryDirectory(prefix="slurm") as name:
        folder = Path(name)
        folder.chmod(0o755)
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
                return subprocess.Popen([programs[program], *words], env=env, cwd=folder, stdout=log, stderr=log)

        def ask(*command):
            return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()

        files = {"key-file": "key", "socket": "munge.socket", "pid-file": "munged.pid", "seed-file": "seed"}
        daemons = [daemon("munged", "--foreground", "--force", *(f"--{k}={folder / v}" for k, v in files.items()))]
        try:
            wait_until((folder / "munge.socket").exists)
            daemons += [daemon("slurmctld", "-D"), daemon("slurmd", "-D", "-N", "node1")]
            wait_until(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle", seconds=60)
            yield env["SLURM_CONF"]
            ask("scancel", "--partition=main")
            wait_until(lambda: not ask("squeue", "--noheader"))
        finally:
            for process in reversed(daemons):
                process.terminate()
                process.wait(30)


@pytest.fixture(autouse=True)
def on_the_cluster(cluster, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", cluster)
