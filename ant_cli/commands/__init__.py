"""What each command does, step by step. Flags are declared in `cli`, which imports these on demand."""
