"""What the tests share: a server that can misbehave, and a project to run the command in."""
