"""Wrong clocks, for one process at a time."""

import os

import support

HOUR, DAY = 3600, 86400
YEAR = 365 * DAY


def shifted(seconds):
    """The environment of a process whose clock is ahead by so much."""
    return {"LD_PRELOAD": support.BUILD / "test" / "shifted_clock.so",
            "CLOCK_SHIFT": int(seconds),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") +
                            ":verify_asan_link_order=0"}
