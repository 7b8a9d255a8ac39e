"""Roll-ups of any size, made up without a store and written a unit at a time."""

import struct
import time

import profiles

MIB = 2**20
COUNTS = {((profiles.ROOT, 1),): [1, 2, 3]}
LAST_HOUR = int(time.time()) // 3600 * 3600
PADDING = 1000  # a type of section that readers skip


def unit(number, more, padding=0, counts=COUNTS, store=b"edge"):
    """One profile of a window; each 24 numbers are the hours of a series."""
    start = LAST_HOUR - number % 24 * 3600
    data = bytearray(profiles.to_ctxraw(
        counts, labels=f"zone={number // 24}", when=start)[:-8])
    data += struct.pack("<IQQQ", PADDING, 0, padding, padding) + bytes(padding)
    struct.pack_into("<IQ16s16sQQQ", data, 12, 4 * more, len(data) + 8, b"",
                     store.rjust(16, b"\0"), 1, start, 3600)
    return profiles.sealed(bytes(data))


def units(count, padding, **options):
    return (unit(number, number + 1 < count, padding, **options)
            for number in range(count))


def write(path, count, padding, **options):
    """The padding is left as holes."""
    with open(path, "wb") as out:
        for data in units(count, padding, **options):
            out.write(data[:-8 - padding])
            out.seek(padding, 1)
            out.write(data[-8:])
    return path


def total(count):
    return profiles.add([COUNTS], [count])
