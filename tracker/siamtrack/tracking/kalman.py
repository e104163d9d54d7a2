"""A constant-velocity Kalman filter. Places are complex numbers, x + iy, in frame pixels."""

FIRST_SPEED = 12.0  # crop pixels a frame: the deviation of a speed that has not been measured
FIRST_ACCELERATION = 3.0  # crop pixels a frame squared
LEAST_ACCELERATION = 0.12  # crop pixels a frame squared
ADAPTATION = 0.15  # a measurement's share of the acceleration's variance
NOISE = 1.5  # crop pixels: the deviation of a clear measurement


class Kalman:
    """It learns how much its object accelerates, so a steady one is predicted narrowly."""

    def __init__(self, place: complex, step: float, velocity: complex = 0j) -> None:
        """`step` is the frame pixels in a crop pixel, in which the variances are kept."""
        self.place, self.velocity, self.step = place, velocity, step
        self.place_variance, self.covariance = NOISE**2, 0.0
        self.speed_variance, self.acceleration_variance = FIRST_SPEED**2, FIRST_ACCELERATION**2

    def predict(self, push: complex = 0j) -> None:
        """`push` is a known change of velocity."""
        self.velocity += push
        self.place += self.velocity
        self.speed_variance += self.acceleration_variance + LEAST_ACCELERATION**2
        self.place_variance += 2 * self.covariance + self.speed_variance
        self.covariance += self.speed_variance

    def update(self, place: complex, noise: float = 0.0) -> None:
        """`noise` is the measurement's deviation beyond a clear one's, in crop pixels."""
        total, error = self.place_variance + NOISE**2 + noise**2, place - self.place
        place_gain, speed_gain = self.place_variance / total, self.covariance / total
        self.place += place_gain * error
        self.velocity += speed_gain * error
        if not noise:
            acceleration = speed_gain * abs(error) / self.step
            self.acceleration_variance += ADAPTATION * (
                acceleration**2 / 2 - self.acceleration_variance
            )
        self.speed_variance -= speed_gain * self.covariance
        self.covariance *= 1 - place_gain
        self.place_variance *= 1 - place_gain
