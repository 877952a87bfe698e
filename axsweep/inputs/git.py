"""What git knows of the launch directory."""

import subprocess


def git_provenance(directory: str) -> dict[str, str]:
    """The commit of the launch directory, if it is in a repository."""
    command = ["git", "--no-optional-locks", "-C", directory, "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        lines = subprocess.run(command, capture_output=True, check=True, timeout=30).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return {}
    commit = next((line.split()[-1].decode() for line in lines if line.startswith(b"# branch.oid ")), "")
    dirty = any(not line.startswith(b"#") for line in lines)
    return {"git.commit": commit, "git.dirty": str(dirty).lower()} if commit.isalnum() else {}
