import subprocess


def git(project, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=project.root, check=True, capture_output=True, text=True).stdout


def commit(project, message="Change"):
    if not (project.root / ".git/HEAD").exists():
        git(project, "init", "--initial-branch=main")
    git(project, "add", "--all")
    git(project, "commit", "--allow-empty", "--message", message)
