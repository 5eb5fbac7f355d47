"""What happens in a session, as a simulation with no I/O, no clock and no randomness.

`script` writes a turn as steps for each thread. `player` performs them in order of time and applies what the
client sends, while the `simulation` collects the events. The `state` between any two steps is plain JSON,
and playing on from the same state always gives the same events under the same ids.
"""
