"""The instruments of one column, and the clock that they share."""

from dataclasses import dataclass

PERIOD = 60.0  # seconds a row
ROWS_PER_DAY = 1440


@dataclass(frozen=True)
class Instrument:
    label: str
    unit: str
    nominal: float
    sd: float  # in healthy, steady running
    idle: float  # what a stopped column settles to
    decimals: int


TAGS = {
    "abv": Instrument("Alcohol content", "% vol", 94.6, 0.25, 88.0, 2),
    "level": Instrument("Sump level", "%", 61.5, 2.5, 25.0, 1),
    "t_in": Instrument("Inlet temperature", "°C", 88.0, 1.2, 45.0, 1),
    "t_out": Instrument("Outlet temperature", "°C", 104.5, 0.6, 70.0, 2),
    "p_vapor": Instrument("Vapour pressure", "kPa", 135.0, 1.5, 101.3, 1),
    "feed_flow": Instrument("Feed flow", "m³/h", 40.0, 0.2, 0.0, 1),
    "abv_setpoint": Instrument("Alcohol set-point", "% vol", 94.6, 0.0, 94.6, 1),
}
SENSORS = ("abv", "level", "t_in", "t_out", "p_vapor")
CONDITIONS = ("feed_flow", "abv_setpoint")
CHANNELS = SENSORS + CONDITIONS

LEAST_FLOW = 5
STOPPED_WHEN = f"feed_flow < {LEAST_FLOW}"

WEAR_SENSOR = "p_vapor"
WEAR_CLEAN = TAGS[WEAR_SENSOR].nominal
WEAR_LIMIT = 165.0


def row(day: float) -> int:
    """The row at which a time, in days from the start, falls."""
    return round(day * ROWS_PER_DAY)
