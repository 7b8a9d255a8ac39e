"""What a store should hold: for each window, a list of the inputs in it."""

import collections
import dataclasses
import itertools

import llvm_support as llvm
import profiles
from model_inputs import DAY, HOUR, ancestor_of
from profiles import COUNT_MAX

Window = collections.namedtuple("Window", "series start seconds")

# `parts` has an input and its weight for each profile.
Sum = collections.namedtuple("Sum", "revision parts")

revisions = itertools.count()


@dataclasses.dataclass
class Selector:
    service: str = None
    build: str = None
    labels: dict = dataclasses.field(default_factory=dict)
    since: int = None
    until: int = None
    kind: str = None

    def parameters(self):
        times = {"since": self.since, "until": self.until}
        pairs = [("service", self.service), ("build", self.build),
                 ("kind", self.kind),
                 *(("label", "=".join(pair)) for pair in self.labels.items()),
                 *((name, f"@{time}") for name, time in times.items() if time)]
        return [(name, value) for name, value in pairs if value]

    def options(self):
        return [f"--{name}={value}" for name, value in self.parameters()]

    def covers(self, window):
        series = window.series
        return (self.service in (None, series.service)
                and self.build in (None, series.build or "unknown")
                and self.kind in (None, series.kind)
                and self.labels.items() <= set(series.labels)
                and window.start + window.seconds > (self.since or 0)
                and (not self.until or window.start < self.until))

    def applied_to(self, series):
        """The series of a profile that is added with these options."""
        labels = dict(series.labels) | self.labels
        return series._replace(service=self.service or series.service,
                               build=self.build or series.build,
                               labels=tuple(sorted(labels.items())))


class Store:
    def __init__(self, name):
        self.name = name
        self.expiry = 0
        self.sums = {}  # by window
        self.ids = set()
        self.modules = set()  # all that ever had counts here
        self.tables = set()  # modules whose table must be here; others' may be

    def select(self, selector):
        return {window: total for window, total in self.sums.items()
                if selector.covers(window)}

    def overlapping(self, new):
        return [old for old in self.sums if old.series == new.series
                and old.start < new.start + new.seconds
                and new.start < old.start + old.seconds]

    def window_for(self, made, selector):
        hour = Window(selector.applied_to(made.series),
                      made.time - made.time % HOUR, HOUR)
        window, = self.overlapping(hour) or [hour]
        return window

    def add(self, made, weight, selector, key=None):
        """Gives whether it was new."""
        key = made.id or key
        if key in self.ids:
            return False
        if key:
            self.ids.add(key)
        self.extend(self.window_for(made, selector), ((made, weight),))
        self.modules.add(made.module)
        if made.has_table:
            self.tables.add(made.module)
        return True

    def extend(self, window, parts):
        before = self.sums[window].parts if window in self.sums else ()
        self.sums[window] = Sum(next(revisions), before + parts)

    def roll_up(self, selector):
        """Gives the sums and the tables of a ctxraw export."""
        sums = {}
        for window, total in self.select(selector).items():
            series = window.series
            if series.kind.startswith("contextual"):
                anew = window.start + window.seconds <= self.expiry
                series = series._replace(
                    origin=series.origin or (self.name, self.expiry * anew))
                sums[window._replace(series=series)] = total
        return sums, self.tables & modules_of(sums)

    def add_roll_up(self, sums, tables):
        for window, total in sums.items():
            overlapped = self.overlapping(window)
            if all(self.sums[old].revision < total.revision for old in overlapped):
                for old in overlapped:
                    del self.sums[old]
                self.sums[window] = total
        self.modules |= modules_of(sums)
        self.tables |= tables

    def remove(self, windows):
        for window in windows:
            del self.sums[window]
        self.tables -= self.modules - modules_of(self.sums)

    def prune(self, keep_from, hours_from):
        before, expiry = set(self.sums), max(self.expiry, keep_from)
        self.remove([window for window in self.sums
                     if window.start + window.seconds <= keep_from])
        for window in list(self.sums):
            day = Window(window.series, window.start - window.start % DAY, DAY)
            if (window != day and expiry <= day.start <= hours_from - DAY
                    and not window.series.origin):
                self.extend(day, self.sums.pop(window).parts)
        if set(self.sums) != before:
            self.expiry = expiry


def parts_of(sums):
    return [part for total in sums.values() for part in total.parts]


def modules_of(sums):
    return {made.module for made, _ in parts_of(sums) if made.contexts}


def capped(count):
    return min(count, COUNT_MAX)


def contexts(parts):
    return profiles.add([made.contexts for made, _ in parts],
                        [weight for _, weight in parts])


def tallies(parts, field):
    """The sum of the inputs' links, sizes or root totals."""
    total = collections.Counter()
    for made, weight in parts:
        total.update({key: weight * count
                      for key, count in getattr(made, field).items()})
    return total


def calls(parts):
    """Maps each caller, callsite and callee to its calls."""
    by_path = collections.Counter(
        {path: counters[0] for path, counters in contexts(parts).items()})
    for link, count in tallies(parts, "links").items():
        by_path[link] += count
        by_path[ancestor_of(link)] -= count
    edges = collections.Counter()
    for path, count in by_path.items():
        if isinstance(path[-1][0], int):
            edges[(path[-2][1], *path[-1])] += count
    return +edges


def merged_by_llvm(parts):
    """LLVM weights only the values that it has met, so each file goes twice.

    Its threads would lose the names of vtables.
    """
    weights = collections.Counter()
    for made, weight in parts:
        weights[made.profraw] += weight
    return llvm.merged("--num-threads=1", *(
        f"--weighted-input={weight},{path}" for path, total in weights.items()
        for weight in (1, total - 1) if weight))
