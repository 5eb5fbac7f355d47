"""Reading the remote state that a plan is made from."""
