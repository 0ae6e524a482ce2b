"""Watching a command's process from outside."""

import time


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def wait_until_gone(processes):
    wait_for(lambda: all(not each.is_running() or each.status() == "zombie" for each in processes), 90)
