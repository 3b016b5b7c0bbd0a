"""One unit, with its wear."""

from panels import board, choice, figure, graph, timeline, words
from terms import D_ALPHA, LIFE, SCORE, STATES, state_number


def unit():
    own = 'unit="$unit"'
    group = f"stillwatch_unit_info{{{own}}}"
    twins = f'stillwatch_unit_info{{unit!="$unit"}} and on (group) {group}'
    sensor = 'sensor=~"$sensor"'
    span = f"(stillwatch_wear_limit{{{own}}} - stillwatch_wear_clean_level{{{own}}})"
    worn = f"(stillwatch_wear_level{{{own}}} - stillwatch_wear_clean_level{{{own}}}) / {span}"
    named = f"stillwatch_sensor_info{{{sensor}}} and on (group) {group}"
    value = (
        f"stillwatch_sensor_value{{{own}, {sensor}}} * on (sensor) "
        f"group_left (label, engineering_unit) max by (sensor, label, engineering_unit) ({named})"
    )
    d_alpha = f'stillwatch_dissimilarity{{{own}, partition="pooled"}}'
    life = {
        f"{{{{indicator}}}}: {word}": f'stillwatch_remaining_life_seconds{{{own}, bound="{bound}"}}'
        for word, bound in {"soonest (5%)": "p05", "likely": "p50", "latest (95%)": "p95"}.items()
    }
    return board(
        "unit",
        "unit",
        "One unit beside its twin, with its wear.",
        span="7d",
        variables=[
            choice("unit", "stillwatch_unit_info"),
            choice("sensor", f"stillwatch_sensor_value{{{own}}}", several=True),
        ],
        alerts=own,
        panels=[
            figure("State", "What it is doing now.", "none", {" ": state_number(own)}, 4).mappings(
                words(*STATES.items())
            ),
            figure(
                "Learned",
                "The share of its reference that it has learned.",
                "percentunit",
                {" ": f"stillwatch_learning_progress_ratio{{{own}}}"},
                4,
            ),
            figure(
                "Worn", "From clean (0%) to the limit.", "percentunit", {"{{indicator}}": worn}, 4
            ).no_value("no wear indicator"),
            figure("Time to cleaning", LIFE, "s", life, 12).no_value("no forecast yet"),
            timeline(
                "Alerts",
                "Each kind of alert about this unit or its whole group.",
                {
                    "{{kind}}": f"max by (kind) (stillwatch_alerts_firing{{{own}}} or "
                    f'(stillwatch_alerts_firing{{unit=""}} and on (group) {group})) > bool 0'
                },
                [("clear", "green"), ("firing", "orange")],
            ).height(8),
            graph(
                "Drift score",
                SCORE,
                "none",
                {"against {{against}}": f"stillwatch_drift_score{{{own}}}"},
                line=1,
            ),
            graph(
                "d_α",
                D_ALPHA,
                "none",
                {"{{against}}, {{window}}": d_alpha},
            ),
            graph(
                "Wear",
                "Each indicator in its engineering unit, and the limit at which cleaning is due.",
                "none",
                {
                    "{{indicator}}": f"stillwatch_wear_level{{{own}}}",
                    "{{indicator}} limit": f"stillwatch_wear_limit{{{own}}}",
                },
                dashed="B",
            ),
            graph("Forecast over time", LIFE, "s", life, dashed="AC").min(0),
            graph(
                "Wear cluster",
                "The kind of wear that it shows now. 0 is the slowest.",
                "none",
                {"{{indicator}}": f"stillwatch_wear_cluster{{{own}}}"},
            ).decimals(0),
            graph(
                "Wear a day, by cluster",
                "As a share of the span from clean to limit.",
                "percentunit",
                {
                    "{{indicator}}, cluster {{cluster}}": "86400 * "
                    f"stillwatch_wear_growth_per_second and on (group) {group}"
                },
            ).min(0),
            graph(
                "$sensor",
                "In the engineering unit that the legend names, beside the twin.",
                "none",
                {
                    "{{label}} ({{engineering_unit}})": value,
                    "{{unit}}": f"stillwatch_sensor_value{{{sensor}}} and on (unit) ({twins})",
                    "normal, {{bound}}": f"stillwatch_sensor_normal{{{own}, {sensor}}}",
                },
                24,
                dashed="C",
            )
            .repeat("sensor")
            .max_per_row(2),
        ],
    )
