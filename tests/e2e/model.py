"""What a store should hold: for each window, a list of the inputs in it."""

import collections
import copy
import dataclasses
import itertools

import llvm_support as llvm
import profiles
from model_inputs import DAY, HOUR, ancestor_of
from profiles import COUNT_MAX

Window = collections.namedtuple("Window", "series start seconds")

# One profile that was merged. Its epoch is its origin in a roll-up.
Part = collections.namedtuple("Part", "made weight epoch serial")

serials = itertools.count()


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
        self.epoch, self.expiry, self.prunes = next(serials), 0, 0
        self.sums = {}  # the parts in each window
        self.kept_hours = set()  # windows whose day has lost an hour
        self.ids = {}  # the series and hour of each, or None once it is deleted
        self.modules = set()  # all that ever had counts here
        self.tables = set()  # modules whose table must be here; others' may be

    def copy(self):
        """What a backup holds, however it is taken."""
        other = Store(self.name)
        vars(other).update({name: copy.copy(value) for name, value
                            in vars(self).items()}, epoch=other.epoch)
        return other

    def select(self, selector):
        return {window: parts for window, parts in self.sums.items()
                if selector.covers(window)}

    def overlapping(self, new):
        return [old for old in self.sums if old.series == new.series
                and old.start < new.start + new.seconds
                and new.start < old.start + old.seconds]

    def window_for(self, made, selector, time=None):
        time = time or made.time
        hour = Window(selector.applied_to(made.series), time - time % HOUR, HOUR)
        window, = self.overlapping(hour) or [hour]
        return window

    def add(self, made, weight, selector, key=None, time=None):
        """Gives whether it was new. `time` replaces its own."""
        key = made.id or key
        if self.ids.get(key):
            return False
        window = self.window_for(made, selector, time)
        anew = window.start + window.seconds <= self.expiry
        epoch = self.name, self.epoch, anew and self.prunes, key in self.ids
        self.sums[window] = self.sums.get(window, ()) + (
            Part(made, weight, epoch, next(serials)),)
        if key:
            self.ids[key] = window.series, window.start
        self.modules.add(made.module)
        if made.has_table:
            self.tables.add(made.module)
        return True

    def roll_up(self, selector):
        """Gives the sums and the tables of a ctxraw export.

        Every window has changed since any time that the tests select.
        """
        if not selector.until:
            selector = dataclasses.replace(selector, since=None)
        sums = collections.defaultdict(tuple)
        for window, parts in self.select(selector).items():
            for part in parts:
                series = window.series._replace(origin=part.epoch)
                sums[window._replace(series=series)] += (part,)
        return sums, self.tables & modules_of(sums)

    def add_roll_up(self, sums, tables):
        """Gives whether each window either held or was held by the stored."""
        def serials_in(sums, windows):
            return {part.serial for window in windows for part in sums[window]}

        comparable = True
        for window in sums:
            old, new = self.overlapping(window), [window]
            if old and old[0].seconds > window.seconds:
                new = [other for other in sums if other.series == window.series
                       and other.start // DAY == window.start // DAY]
            ours, theirs = serials_in(self.sums, old), serials_in(sums, new)
            if ours < theirs or ours == theirs and window.seconds == DAY:
                for gone in old:
                    del self.sums[gone]
                self.sums |= {taken: sums[taken] for taken in new}
            elif not theirs <= ours:
                comparable = False
        self.modules |= modules_of(sums)
        self.tables |= tables & modules_of(self.sums)
        return comparable

    def remove(self, windows):
        """Gives the series that have no window left."""
        for window in windows:
            del self.sums[window]
        self.kept_hours -= set(windows)
        self.tables -= self.modules - modules_of(self.sums)
        return ({window.series for window in windows} -
                {window.series for window in self.sums})

    def delete(self, selector):
        doomed = self.select(selector)
        emptied = self.remove(doomed)
        if doomed:
            self.epoch = next(serials)
        if not selector.options():
            self.tables.clear()
        for key, (series, hour) in list(self.counted()):
            gone = [window for window in doomed if window.series == series]
            if series in emptied or gone and min(gone).start <= hour < max(
                    window.start + window.seconds for window in gone):
                self.ids[key] = None
        days = {(window.series, window.start // DAY) for window in doomed}
        self.kept_hours |= {window for window in self.sums
                            if (window.series, window.start // DAY) in days}

    def counted(self):
        return ((key, place) for key, place in self.ids.items() if place)

    def prune(self, keep_from, hours_from):
        before, expiry = set(self.sums), max(self.expiry, keep_from)
        emptied = self.remove([window for window in self.sums
                               if window.start + window.seconds <= keep_from])
        # No deletion reaches the ids of a series that has been pruned away.
        self.ids |= {key: ("pruned", 0) for key, (series, _) in self.counted()
                     if series in emptied}
        kept = {(window.series, window.start // DAY) for window in self.kept_hours}
        for window in list(self.sums):
            day = Window(window.series, window.start - window.start % DAY, DAY)
            if (window != day and expiry <= day.start <= hours_from - DAY
                    and not window.series.origin
                    and (day.series, day.start // DAY) not in kept):
                self.sums[day] = self.sums.get(day, ()) + self.sums.pop(window)
        if set(self.sums) != before and keep_from:
            self.expiry, self.prunes = expiry, self.prunes + 1


def parts_of(sums):
    """Each profile's input and weight."""
    return [part[:2] for parts in sums.values() for part in parts]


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
