"""M/M/1 at load 0.9 on Cimba, whose processes are compiled and run on its C engine.

Usage: mm1.py CUSTOMERS. The time that it prints leaves out the compilation.
"""

import json
import sys
import time

import cimba


class Queue(cimba.Model):
    """A door and a server. The line holds the time at which each customer arrived."""

    customers: cimba.Param[int] = 1
    line: cimba.Store[float]
    waited: float = 0.0
    mean_wait: cimba.Output[float]

    @cimba.process
    def door(self) -> None:
        """Let the customers in."""
        for _ in range(self.customers):
            cimba.hold(cimba.random.exponential(1.0))
            self.line.put(cimba.now())

    @cimba.process
    def server(self) -> None:
        """Serve them in turn."""
        while True:
            arrived = self.line.get()
            self.waited += cimba.now() - arrived
            cimba.hold(cimba.random.exponential(0.9))

    @cimba.on_end  # type: ignore[untyped-decorator]
    def measure(self) -> None:
        """Give the result."""
        self.mean_wait = self.waited / self.customers


def run(customers: int) -> tuple[float, float]:
    """Give the mean wait, and the seconds that the run took."""
    model = Queue()
    model.customers = customers
    experiment = cimba.Experiment(model, seed=1)
    began = time.perf_counter()
    results = experiment.run(workers=1, on_failure="raise")
    return float(results[model].mean_wait[0, 0]), time.perf_counter() - began


def main() -> None:
    """Run it once to compile it, and then print the figures of a second run."""
    customers = int(sys.argv[1])
    run(1)
    mean_wait, seconds = run(customers)
    print(json.dumps({"events": customers, "run_s": seconds, "mean_wait_s": mean_wait}))


if __name__ == "__main__":
    main()
