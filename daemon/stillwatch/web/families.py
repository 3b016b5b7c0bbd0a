"""Every metric's name (without the ``stillwatch_`` before it), labels and help."""

from typing import NamedTuple


class Family(NamedTuple):
    type: str
    labels: tuple[str, ...]
    help: str


# fmt: off
_TABLE = (
    ("dissimilarity", "unit against window partition",
     "d_α between a unit's recent behaviour and its learned past, or its twin."),
    ("drift_score", "unit against",
     "How far a unit is from its learned past, or from its twin. 1 is the control limit."),
    ("alerts_firing", "kind group unit",
     "Alerts that are firing and not shelved. The unit is empty for an alert about a group."),
    ("standing_changes", "group unit",
     "Changes that have settled, and are not undone or accepted. An empty unit is the group."),
    ("alerts_shelved", "group", "Alerts that are firing but shelved."),

    ("unit_info", "unit group label", "Always 1. A unit's group and display name."),
    ("unit_state", "unit state", "1 for the state that a unit is in, and 0 for the others."),
    ("learning_progress_ratio", "unit", "The share of its reference that a unit has learned."),
    ("sensor_info", "group sensor label engineering_unit",
     "Always 1. The display name and engineering unit of a sensor or condition."),
    ("sensor_value", "unit sensor",
     "The latest value of a sensor or condition, in its engineering unit."),
    ("sensor_expected", "unit sensor", "What a sensor should read now, in its engineering unit."),
    ("sensor_normal", "unit sensor bound", "The low and high edge of its normal range."),

    ("wear_level", "unit indicator", "The level of a wear indicator, in its engineering unit."),
    ("wear_limit", "unit indicator", "The level at which cleaning is due."),
    ("wear_clean_level", "unit indicator", "The level after a cleaning."),
    ("wear_cluster", "unit indicator", "The present wear cluster. 0 is the slowest."),
    ("wear_growth_per_second", "group indicator cluster",
     "A cluster's mean rate of wear, as a share of the span from clean to limit."),
    ("remaining_life_seconds", "unit indicator bound",
     "Percentiles of the running time left until the limit."),
    ("last_cleaning_timestamp_seconds", "unit indicator", "When a unit was last cleaned."),

    ("readings_total", "unit", "Sensor values accepted."),
    ("late_readings_total", "unit", "Readings that were stored, but came too late to be analysed."),
    ("rejected_total", "reason", "Messages and values that could not be used."),
    ("last_seen_timestamp_seconds", "unit", "When a unit's newest reading arrived."),
    ("last_reading_timestamp_seconds", "unit", "The time that a unit's newest reading carries."),
    ("mqtt_connected", "", "1 while connected to the broker."),
    ("mqtt_subscribed", "", "1 while the broker has granted the subscriptions."),
    ("mqtt_failing", "cause", "1 for the cause that now keeps the daemon from the broker."),
    ("mqtt_failures_total", "cause", "Connections that failed or were lost."),
    ("mqtt_sessions_lost_total", "", "Times that the broker forgot the session, and its queue."),
    ("mqtt_messages_total", "", "Messages received."),

    ("outbox_waiting", "receiver", "Notifications not yet delivered."),
    ("outbox_oldest_timestamp_seconds", "receiver", "When the oldest of them was queued."),
    ("deliveries_total", "receiver", "Notifications delivered."),
    ("delivery_failures_total", "receiver", "Attempts at delivery that failed."),

    ("build_info", "version", "Always 1. The version that is running."),
    ("status_timestamp_seconds", "", "When the service loop last refreshed these figures."),
    ("config_last_reload_successful", "", "0 if the last reload of the config was refused."),
    ("store_size_bytes", "", "The size of the store on disk."),
    ("store_writable", "", "0 while the store cannot be written."),
    ("store_failures_total", "", "Writes to the store that failed."),
    ("analysis_failures_total", "group", "Times that the analysis of a group has failed."),
    ("partition_refits_total", "", "Refits of the partitions behind d_α."),
    ("partition_refit_failures_total", "", "Refits of those partitions that failed."),
    ("wear_refits_total", "group indicator", "Refits of a wear model."),
    ("wear_refit_failures_total", "group indicator",
     "Refits of a wear model that failed. The last good model stays in use."),
    ("wear_last_refit_timestamp_seconds", "group indicator", "When a wear model was last fitted."),
)
# fmt: on

FAMILIES = {
    name: Family("counter" if name.endswith("_total") else "gauge", tuple(labels.split()), text)
    for name, labels, text in _TABLE
}
