"""Where runs are made. These are the names that a launcher in another package needs."""

from axsweep.launchers.job import Job, LaunchContext, Machine
from axsweep.launchers.supervise import make_run
from axsweep.records.spec import Launcher

__all__ = ["Job", "LaunchContext", "Launcher", "Machine", "make_run"]
