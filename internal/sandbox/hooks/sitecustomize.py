"""Runs before a sandboxed Python server's own code. link.go has the protocol."""

from __future__ import annotations

import _thread
import os
import sys
from time import monotonic

TYPE_CHECKING = False  # Importing typing would slow every launcher down.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

FOLDER = os.path.dirname(__file__)
MARK = r"\s*[{[]\t \t\t([ \t]{16})"
WITHHELD = (
    r"err(or)?s?($|_|[A-Z])|Err(or)?s?($|[A-Z])|\b[Ff]ault$|[Ff]ail|[Ee]xception"
    r"|^next|[a-z_][Nn]ext|[Cc]ursor|^offset$|[Mm]ore$|[Cc]ontinu|[Tt]runcated"
)
SAMPLE = "sample"
DEEPEST = 10

socket = -1
sending = _thread.allocate_lock()


def send(**message: object) -> None:
    import json

    line = (json.dumps(message) + "\n").encode()
    with sending:
        while line:
            line = line[os.write(socket, line) :]


# What the code reads from an answer.


class Learning:
    """The state of one learning call, during which the JSON decoder is lenient."""

    current: Learning | None = None

    def __init__(self) -> None:
        import json
        import re

        self.told: set[str] = set()
        self.placeholders_left = 20000  # which ends a loop that follows them
        self.plain_decode = plain = json.JSONDecoder.decode

        def decode(decoder: json.JSONDecoder, text: str, *args: Any, **named: Any) -> object:
            value, mark = plain(decoder, text, *args, **named), re.match(MARK, text)
            if not mark:
                return value
            return watch(value, Place(self, int(mark[1].replace(" ", "0").replace("\t", "1"), 2), (), False))

        self.install(decode)

    @staticmethod
    def install(decode: Callable[..., object]) -> None:
        import json

        json.JSONDecoder.decode = decode  # type: ignore[method-assign]

    @classmethod
    def switch(cls, on: bool) -> None:
        if on and not cls.current:
            cls.current = cls()
        elif cls.current and not on:
            cls.install(cls.current.plain_decode)
            cls.current = None


class Place:
    """A path in a marked answer."""

    def __init__(self, learning: Learning, answer: int, path: tuple[str, ...], missing: bool) -> None:
        self.learning, self.answer, self.path, self.missing = learning, answer, path, missing

    def below(self, key: object, missing: bool) -> Place:
        return Place(self.learning, self.answer, (*self.path, key if type(key) is str else "[]"), missing)

    def tell(self, use: str = "", **more: object) -> None:
        read = {"answer": self.answer, "path": self.path, "missing": self.missing, "use": use, **more}
        if self.learning is Learning.current and repr(read) not in self.learning.told:
            self.learning.told.add(repr(read))
            send(read=read)

    def lacking(self, key: object, default: object = None) -> Placeholder | None:
        """Returns what stands in for a member that is not there. A default shows its type."""
        import re

        self.learning.placeholders_left -= 1
        if self.learning is not Learning.current or len(self.path) >= DEEPEST or self.learning.placeholders_left < 0:
            return None
        place = self.below(key, True)
        if type(key) is str and re.search(WITHHELD, key):
            place.tell(withheld=True)
            return None
        uses = {list: "list", dict: "object", bool: "condition", int: "number", float: "number", str: "printed"}
        place.tell(uses.get(type(default), ""))
        return Placeholder(place)

    def elements(self) -> Iterator[Placeholder]:
        self.tell("sized")
        element = self.lacking(0)
        return iter([] if element is None else [element])


def watch(value: object, place: Place) -> object:
    """Returns a parsed value that tells what is read from it."""
    watched: WatchedDict | WatchedList
    if type(value) is dict:
        watched = WatchedDict({key: watch(member, place.below(key, False)) for key, member in value.items()})
    elif type(value) is list:
        watched = WatchedList(watch(element, place.below(0, False)) for element in value)
    else:
        return value
    watched.place = place
    return watched


class WatchedDict(dict):  # type: ignore[type-arg]  # Python 3.8 must be able to load this file.
    place: Place

    def get(self, key: object, default: object = None) -> object:
        if super().__contains__(key):
            self.place.below(key, False).tell()
            return super().__getitem__(key)
        found = self.place.lacking(key, default)
        return default if found is None else found

    def __getitem__(self, key: object) -> object:
        if isinstance(key, slice):
            return list(self.place.elements())
        return self.get(key)

    def __contains__(self, key: object) -> bool:
        return self.get(key) is not None or super().__contains__(key)

    def __iter__(self) -> Iterator[object]:
        return super().__iter__() if len(self) else self.place.elements()

    def __bool__(self) -> bool:
        return True


class WatchedList(list):  # type: ignore[type-arg]
    place: Place

    def __iter__(self) -> Iterator[object]:
        self.place.tell("list")
        return iter([self[i] for i in range(len(self))]) if len(self) else self.place.elements()

    def __getitem__(self, key: Any) -> Any:
        if type(key) is str or (key == 0 and not len(self)):
            return self.place.lacking(key)
        self.place.tell("list")
        if len(self):
            self.place.below(0, False).tell()
        return super().__getitem__(key)

    def get(self, key: object, default: object = None) -> object:
        return Placeholder(self.place).get(key, default)


class Placeholder(str):
    """A value that bears any use, and tells which it met. As a str it can be joined and serialised."""

    place: Place

    def __new__(cls, place: Place) -> Placeholder:  # noqa: PYI034
        self = super().__new__(cls, SAMPLE)
        self.place = place
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (SAMPLE,)

    def get(self, key: object, default: object = None) -> object:
        found = self.place.lacking(key, default)
        return default if found is None else found

    def __getitem__(self, key: object) -> Any:
        if isinstance(key, slice):
            self.place.tell("sized")
            return self
        return self.get(key)

    def __contains__(self, key: object) -> bool:
        return self.get(key) is not None

    def __iter__(self) -> Iterator[Placeholder]:
        return self.place.elements()

    def __eq__(self, other: object) -> bool:
        import re

        if type(other) not in (str, int, bool) or other == "" or re.search(WITHHELD, str(other).lower()):
            return self is other
        self.place.tell({str: "string", int: "number", bool: "condition"}[type(other)], equals=other)
        return True

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def forward(use: str, sample: object, names: str) -> None:
    """Gives Placeholder methods that tell of a use, and then act as those of the sample."""

    def method(name: str) -> Callable[..., object]:
        def call(self: Placeholder, *args: object, **named: object) -> object:
            self.place.tell(use)
            args = tuple(sample if isinstance(arg, Placeholder) else arg for arg in args)
            return getattr(sample, name)(*args, **named)

        return call

    for name in names.split():
        setattr(Placeholder, name, method(name))


def format_placeholder(self: Placeholder, spec: str) -> str:
    numeric = spec.endswith(tuple("dfeg%,_"))
    self.place.tell("number" if numeric else "printed")
    return format(1 if numeric else SAMPLE, spec)


forward("string", SAMPLE, "lower upper strip lstrip rstrip split splitlines replace startswith endswith title encode")
forward("object", {}, "items keys values")
forward("list", [], "append extend sort")
forward("sized", [0], "__len__")
forward("condition", True, "__bool__")
forward("number", 1.0, "__int__ __float__ __round__ __lt__ __le__ __gt__ __ge__ __sub__ __rsub__ __mul__ __rmul__")
forward("number", 1.0, "__truediv__ __rtruediv__ __floordiv__")
Placeholder.__format__ = format_placeholder  # type: ignore[method-assign, assignment]


# How much ran.

# The code that has begun to run since the last report, by id. Threads add to it without a lock.
started: dict[int, CodeType] = {}
# The server's own functions, by the id of their code: each has a file, and a number in it.
functions: dict[int, tuple[str, int, CodeType]] = {}
totals: dict[str, int] = {}
root = ""
first_package = ""
resting: list[bool] = []
settled: list[bool] = []


def trace_calls() -> None:
    if sys.version_info >= (3, 12):
        tool = 4  # which has no customary user

        def on_start(code: CodeType, _offset: int) -> object:
            started[id(code)] = code
            return sys.monitoring.DISABLE

        sys.monitoring.use_tool_id(tool, "coverage")
        sys.monitoring.register_callback(tool, sys.monitoring.events.PY_START, on_start)
        sys.monitoring.set_events(tool, sys.monitoring.events.PY_START)
    else:
        import threading

        threading.settrace(on_call)
        sys.settrace(on_call)


def on_call(frame: FrameType, _event: str, _arg: object) -> None:
    if settled:
        return sys.settrace(None)  # which only a thread can do for itself
    code = frame.f_code
    started[id(code)] = code
    if code.co_name == "<module>" and "-packages/" in code.co_filename:
        pause_for_import(str(frame.f_globals.get("__name__")))


def pause_for_import(module: str) -> None:
    """Stops tracing while a dependency is imported, which would otherwise take half as long again."""
    import weakref

    global first_package
    package = module.partition(".")[0]
    first_package = first_package or package  # If the server is an installed package, it is this one.
    # The module's lock is freed when its import ends.
    lock = getattr(sys.modules["_frozen_importlib"], "_module_locks", {}).get(module, lambda: None)()
    if lock and package != first_package:
        weakref.finalize(lock, sys.settrace, on_call)
        sys.settrace(None)


def find_root(modules: list[str]) -> str:
    """Returns the folder or file of the server's own code, given the files that have run, in order."""
    main = sys.modules["__main__"]
    entry = os.path.abspath(getattr(main, "__file__", "") or sys.argv[0])
    # A framework's command may be given the server's file.
    given = [file for file in map(os.path.abspath, sys.argv[1:]) if file in modules]
    if given:
        entry = given[0]
    elif os.path.basename(os.path.dirname(entry)) == "bin" and not entry.endswith(".py"):
        # An installed command does nothing but import the server and call it.
        entry = next((file for file in modules[modules.index(entry) + 1 :] if not is_standard(file)), entry)
    folder = os.path.dirname(entry)
    if is_installation(os.path.basename(folder)):
        return entry
    while os.path.exists(os.path.dirname(folder) + "/__init__.py") and folder != "/":
        folder = os.path.dirname(folder)
    return folder + "/"


def is_standard(file: str) -> bool:
    return file.startswith(os.path.dirname(os.__file__) + "/") and "-packages/" not in file


def is_installation(name: str) -> bool:
    return name in ("site-packages", "dist-packages")


def written_in(code: CodeType) -> Iterator[CodeType]:
    """Yields the functions and lambdas in some code, without class bodies and comprehensions."""
    optimized = 1
    for inner in code.co_consts:
        if isinstance(inner, type(code)):
            if inner.co_flags & optimized and (inner.co_name == "<lambda>" or inner.co_name[0] != "<"):
                yield inner
            yield from written_in(inner)


def is_own(file: str) -> bool:
    return file.startswith(root) and not is_standard(file) and not any(map(is_installation, file[len(root) :].split("/")))


def report_sites(tracing: bool, pattern: str | None) -> None:
    import _sites

    for site in _sites.take(is_own):
        send(site={**site, "root": os.path.dirname(root)})
    _sites.switch(tracing, bool(resting))
    if pattern:
        send(matches=_sites.search([root + name[1:] for name in totals], pattern))


def report_ran() -> None:
    global root
    codes = [started.pop(key) for key in list(started)]
    modules = [(os.path.abspath(c.co_filename), c) for c in codes if c.co_name == "<module>" and c.co_filename[:1] != "<"]
    root = root or find_root([file for file, _ in modules])
    ran: dict[str, list[int]] = {}
    for file, module in modules:
        name = "/" + file[len(root) :]
        if is_own(file):
            written = list(written_in(module))
            functions.update((id(code), (name, number, code)) for number, code in enumerate(written))
            totals[name], ran[name] = len(written), []
    for code in codes:
        if id(code) in functions:
            name, number, _ = functions[id(code)]
            ran.setdefault(name, []).append(number)
    for name, numbers in ran.items():
        send(file=name, ran=numbers)


# Skipping a wait.


class Clock:
    """The time by which asyncio's loops go. Once moved on it stays so, since it must never go back."""

    current: Clock | None = None

    def __init__(self) -> None:
        import asyncio

        self.skipped = 0.0
        self.loops: set[asyncio.BaseEventLoop] = set()

        def now(loop: asyncio.BaseEventLoop) -> float:
            self.loops.add(loop)
            return monotonic() + self.skipped

        asyncio.BaseEventLoop.time = now  # type: ignore[method-assign, assignment]

    def skip(self, seconds: float, within: float) -> bool:
        """Reports whether nothing else could end the wait within so many seconds."""
        import signal
        import time

        self.skipped += seconds
        if "_ahead" in sys.modules:
            sys.modules["_ahead"].skip(seconds)
        for loop in list(self.loops):
            if not loop.is_closed():
                loop.call_soon_threadsafe(int)  # which wakes it
        time.sleep(0.002)
        own_clocks = {"uvloop", "grpc", "pycurl", "curl_cffi", "primp", "gevent"} & set(sys.modules)
        if own_clocks or signal.getitimer(signal.ITIMER_REAL)[0] or ("trio" in sys.modules and not self.loops):
            return False
        return not any(0 < limit_of(frame) <= within for frame in sys._current_frames().values())


def limit_of(frame: FrameType) -> float:
    """Returns the time limit of the blocking read or wait that a thread is in, or 0."""
    module, names = frame.f_globals.get("__name__"), frame.f_locals
    if module == "threading":
        return 0 if is_idle_worker(frame) else float(names.get("timeout") or 0)
    owner = names.get("self")
    connection = getattr(owner, "_sock", owner)
    return float(connection.gettimeout() or 0) if hasattr(connection, "gettimeout") else 0  # type: ignore[union-attr]


def is_idle_worker(frame: FrameType) -> bool:
    """Reports whether a thread of some library's pool only waits for its next job."""
    import traceback

    callers = [caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame)]
    return callers[1].endswith("/queue.py") and not any(is_own(os.path.abspath(file)) for file in callers)


# Setting up.


def obey() -> None:
    """Answers the host's orders. No failure of ours may reach the server."""
    try:
        for line in open(socket, "rb", buffering=0, closefd=False):  # noqa: SIM115
            import contextlib
            import json

            order = json.loads(line)
            Learning.switch(order["learn"])
            if order.get("rest"):
                resting.append(True)
            if order.get("settled") and not settled:
                settled.append(True)
            with contextlib.suppress(Exception):
                if order.get("timers") and not Clock.current:
                    Clock.current = Clock()
                if Clock.current and "skip" in order and Clock.current.skip(order["skip"], order["within"]):
                    send(skipped=True)
                report_ran()
                report_sites(order.get("trace", False), order.get("search"))
                for file in order.get("count", ()):
                    send(file=file, functions=totals[file])
            send(done=True)
    except Exception:
        return


def restore(name: str, ours: str) -> None:
    """Undoes hooks.Environment."""
    value = os.environ.get(name, "")
    if value == ours:
        del os.environ[name]
    elif value.startswith(ours):
        os.environ[name] = value[len(ours) + 1 :]


def start() -> None:
    global socket
    try:
        socket = os.open(FOLDER + "/socket", os.O_RDONLY)
        restore("PYTHONPATH", FOLDER)
        restore("NODE_OPTIONS", f"--require={FOLDER}/preload.cjs")
        if "CLOCK_AHEAD" in os.environ:
            import _ahead

            _ahead.start(float(os.environ.pop("CLOCK_AHEAD")))
        import _sites

        _sites.start(lambda statement: send(statement=statement))
        trace_calls()
        _thread.start_new_thread(obey, ())  # which threading neither lists nor waits for
    except Exception:
        return


def make_way() -> None:
    """Runs the sitecustomize that this one hides, if there is one."""
    sys.path.remove(FOLDER)
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


start()
make_way()
