"""When SAM looks: sooner under doubt or change, and never more often than speed allows."""

RATE = 0.375  # looks a frame, at most, in the long run
BURST = 3.0  # looks that can be saved up
ENOUGH = 0.1  # of change since the last look; about the share of the mask that may be wrong
LONGEST = 10  # frames from one look to the next


class Schedule:
    def __init__(self) -> None:
        self.credit, self.looks = BURST, 0
        self.age, self.change = 0, 0.0  # since the last look

    def due(self, change: float, doubt: bool) -> bool:
        """Counts a frame."""
        self.credit = min(self.credit + RATE, BURST)
        self.age, self.change = self.age + 1, self.change + change
        return self.credit >= 1 and (doubt or self.change >= ENOUGH or self.age >= LONGEST)

    def looked(self) -> None:
        self.credit, self.looks = self.credit - 1, self.looks + 1
        self.age, self.change = 0, 0.0
