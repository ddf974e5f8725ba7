"""The process as a whole: its start, its memory, and a second thread."""

import statistics

import condlca as cl
from peers import designs
from peers.harness import CORES, Row, at_least, duration, on_cores, python_process, timed

ANALYZE = ("-m", "condlca", "analyze", "--seed", 1, "--example")


def memory(_seeds):
    with on_cores(len(CORES)):
        _, peak = python_process(*ANALYZE, "simulated")
    work = "peak memory of `condlca analyze --example simulated`"
    yield Row(work, f"{peak:.0f} MB", target="under 300 MB", met=peak < 300)


def startup(seeds):
    commands = [(*ANALYZE, "carcinoma"), ("-c", "import pandas")]
    with on_cores(len(CORES)):
        rounds = [[python_process(*command)[0] for command in commands] for _ in range(seeds)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    yield Row(
        f"`condlca analyze --example carcinoma` as a process, on {len(CORES)} cores",
        duration(ours),
        f'`python -c "import pandas"`: {duration(theirs)}',
        target="at most 1 s more",
        met=ours <= theirs + 1,
    )


def threads(_seeds):
    cases = [
        (cl.sample, 500, 8, "draws", 1000),
        (cl.sample, 2000, 20, "draws", 250),
        (cl.fit, 5000, 20, "starts", 8),
        (cl.fit, 200_000, 30, "starts", 1),
    ]
    with on_cores(2):
        for function, subjects, tests, option, size in cases:
            data = designs.dependent(subjects, tests)

            def seconds(threads, size, function=function, data=data, option=option):
                options = {option: size, "threads": threads, "seed": 1}
                return timed(function, data, designs.RANDOM_EFFECT, **options)[0]

            while seconds(2, size) < 0.7:  # So that one thread takes over a second.
                size *= 2
            one, two = (min(seconds(count, size) for _ in range(2)) for count in (1, 2))
            work = f"two threads: `{function.__name__}`, {subjects:,} by {tests}, {option}={size}"
            yield at_least(1.7, work, duration(two), f"one thread: {duration(one)}", one / two)
