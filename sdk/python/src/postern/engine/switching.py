"""How long a thread keeps the interpreter from the others.

While a callback may be spinning, turns are short, so that the server still answers. Otherwise they
are long, since each switch costs as much as a rule does.
"""

import sys

SHORT_SECONDS, LONG_SECONDS = 0.0001, 0.003


class Switching:
    def __init__(self) -> None:
        self._is_on, self._calls = False, 0

    def turn_on(self) -> None:
        """For a process of the backend's own. A unit test's is left as it is."""
        self._is_on = True
        self.count(0)

    def count(self, calls: int) -> None:
        """Notes that calls have begun or ended outside the `Runner`."""
        if self._is_on:
            self._calls += calls
            sys.setswitchinterval(SHORT_SECONDS if self._calls else LONG_SECONDS)


switching = Switching()
