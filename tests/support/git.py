import subprocess
from contextlib import suppress


def git(project, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=project.root, check=True, capture_output=True, text=True).stdout


def commit(project, message="Change"):
    if not (project.root / ".git/HEAD").exists():
        git(project, "init", "--initial-branch=main")
    git(project, "add", "--all")
    git(project, "commit", "--allow-empty", "--message", message)


def join(project, how, branch):
    """Starts a merge or a rebase, and returns the files that conflict."""
    with suppress(subprocess.CalledProcessError):
        git(project, how, branch)
    return conflicts(project)


def conflicts(project):
    return git(project, "diff", "--name-only", "--diff-filter=U").splitlines()
