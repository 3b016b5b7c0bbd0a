"""The plant at a glance."""

from panels import board, choice, figure, graph, link, steps, timeline
from terms import D_ALPHA, LIFE, SCORE, STATES, state_number

WEEK = 7 * 86_400


def plant():
    group = 'group=~"$group"'

    def shown(expression):
        """For the chosen groups' units, with their display names."""
        names = f"max by (unit, label) (stillwatch_unit_info{{{group}}})"
        return f"({expression}) * on (unit) group_left (label) {names}"

    def alerts(title, description, kinds, colour):
        total = f'sum(stillwatch_alerts_firing{{group=~"$group|[*]", kind=~"{kinds}"}})'
        panel = figure(title, description, "none", {"alerts": total}, 6)
        return panel.thresholds(steps("green", (1, colour)))

    def d_alpha(title, against):
        selector = f'stillwatch_dissimilarity{{partition="pooled", window="$window", {against}}}'
        return graph(title, D_ALPHA, "none", {"{{label}} against {{against}}": shown(selector)})

    life = shown('stillwatch_remaining_life_seconds{bound="p50"}')
    firing = shown("sum by (unit) (stillwatch_alerts_firing)")
    return board(
        "plant",
        "plant",
        "Has a column changed, is it the column or the feed, and when is the next cleaning due?",
        span="24h",
        variables=[
            choice("group", "stillwatch_unit_info", several=True),
            choice("window", "stillwatch_dissimilarity"),
        ],
        alerts='group=~"$group|[*]"',
        panels=[
            alerts("A unit changed", "Drift, or twins apart.", "drift|twins_differ", "orange"),
            alerts(
                "The feed or the load changed",
                "A shared cause, or conditions outside those learned.",
                "shared_cause|operating_point",
                "blue",
            ),
            alerts("Data is missing", "A bad sensor, or a silent unit.", "sensor|silent", "red"),
            alerts("Cleaning is due", "A wear limit is within the horizon.", "wear", "orange"),
            figure("Alerts by unit", "Click a unit to open it.", "none", {"{{label}}": firing}, 12)
            .thresholds(steps("green", (1, "orange")))
            .data_links([link("/d/stillwatch-unit?var-unit=${__field.labels.unit:percentencode}")]),
            figure("Time to cleaning", LIFE, "s", {"{{label}}: {{indicator}}": life}, 12)
            .thresholds(steps("orange", (WEEK, "green")))
            .no_value("no forecast yet"),
            timeline(
                "State",
                "Only a unit that is being watched can raise drift.",
                {"{{label}}": shown(state_number('unit!=""'))},
                STATES.items(),
            ),
            graph(
                "Drift from its own past",
                SCORE,
                "none",
                {"{{label}}": shown('stillwatch_drift_score{against="past"}')},
                line=1,
            ),
            graph(
                "Drift from its twin",
                SCORE,
                "none",
                {"{{label}}": shown('stillwatch_drift_score{against!="past"}')},
                line=1,
            ),
            d_alpha("d_α against its own past", 'against="past"'),
            d_alpha("d_α between twins", 'against!="past"'),
        ],
    )
