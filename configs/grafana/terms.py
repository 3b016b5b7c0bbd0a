"""The words and queries that the plant's and a unit's dashboards share."""

STATES = {
    "watching": "green",
    "learning": "blue",
    "waiting": "gray",
    "settling": "light-blue",
    "stopped": "gray",
    "paused": "purple",
    "silent": "red",
    "rebuilding": "gray",
}
SCORE = (
    "1 is the control limit. High against both: the unit changed. Against the past alone: the feed."
)
D_ALPHA = "Differences in dynamics. Read it against its own usual level; it raises no alert."
LIFE = "Running time until the wear limit. Blank while there is too little history to say."


def state_number(matcher):
    """Each unit's state as its place in STATES."""
    return " or ".join(
        f'max by (unit) (stillwatch_unit_state{{{matcher}, state="{state}"}} == 1) * {number}'
        for number, state in enumerate(STATES)
    )
