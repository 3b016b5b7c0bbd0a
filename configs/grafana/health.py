"""The daemon's own health."""

from panels import board, choice, figure, graph, words

NO_RECEIVER = 'label_replace(vector(0), "receiver", "no receiver is configured", "", "")'


def health():
    own = 'job="stillwatch", instance=~"$instance"'

    def check(title, description, metric):
        panel = figure(title, description, "none", {"{{instance}}": f"{metric}{{{own}}}"}, 6)
        return panel.mappings(words(("no", "red"), ("yes", "green"))).no_value("unknown")

    def rate(metric, *labels):
        counted = f"rate({metric}{{{own}}}[$__rate_interval])"
        return f"sum by ({', '.join(labels or ['instance'])}) ({counted})"

    def each_minute(title, description, counters):
        """``counters`` maps a legend to a counter, and the label that splits it."""
        queries = {
            legend: f"60 * {rate(f'stillwatch_{name}_total', label)}"
            for legend, (name, label) in counters.items()
        }
        return graph(f"{title} a minute", description, "short", queries, 8).min(0)

    def level(title, description, unit, legend, expression):
        return graph(title, description, unit, {legend: expression}, 8).min(0)

    return board(
        "health",
        "health",
        "Is the daemon getting its data, keeping up, and reaching people?",
        span="6h",
        variables=[choice("instance", 'up{job="stillwatch"}', several=True)],
        alerts=f'{own}, kind="silent"',
        panels=[
            check("Running", "Prometheus can scrape it.", "up"),
            check("Subscribed", "The broker granted its topics.", "stillwatch_mqtt_subscribed"),
            check("Storing", "The store can be written.", "stillwatch_store_writable"),
            check(
                "Config accepted",
                "The last reload was taken.",
                "stillwatch_config_last_reload_successful",
            ),
            each_minute("Readings", "Sensor values accepted.", {"{{unit}}": ("readings", "unit")}),
            each_minute(
                "Unused readings",
                "Rejected by reason, or stored but too late to be analysed.",
                {"{{reason}}": ("rejected", "reason"), "late: {{unit}}": ("late_readings", "unit")},
            ),
            level(
                "Time since the last reading",
                "By the time of its arrival.",
                "s",
                "{{unit}}",
                f"time() - stillwatch_last_seen_timestamp_seconds{{{own}}}",
            ),
            each_minute(
                "Broker failures",
                "Connections that failed or were lost, and sessions that the broker forgot.",
                {
                    "{{cause}}": ("mqtt_failures", "cause"),
                    "session lost": ("mqtt_sessions_lost", "job"),
                },
            ),
            level(
                "Undelivered notices",
                "They wait in the outbox until their receiver takes them.",
                "short",
                "{{receiver}}",
                f"stillwatch_outbox_waiting{{{own}}} or on () "
                f"({NO_RECEIVER} and on () stillwatch_build_info{{{own}}})",
            ),
            each_minute(
                "Analysis failures",
                "Any is worth a look at the log.",
                {
                    "analysis of {{group}}": ("analysis_failures", "group"),
                    "wear refit of {{group}}": ("wear_refit_failures", "group"),
                    "d_α refit": ("partition_refit_failures", "job"),
                    "store": ("store_failures", "job"),
                },
            ),
            level(
                "CPU",
                "As a share of one core.",
                "percentunit",
                "{{instance}}",
                rate("process_cpu_seconds_total"),
            ),
            level(
                "Memory",
                "It levels off once the windows are full.",
                "bytes",
                "{{instance}}",
                f"process_resident_memory_bytes{{{own}}}",
            ),
            level(
                "Store",
                "It levels off once retention is reached.",
                "bytes",
                "{{instance}}",
                f"stillwatch_store_size_bytes{{{own}}}",
            ),
        ],
    )
