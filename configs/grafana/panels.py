"""The parts that the dashboards share."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, statetimeline
from grafana_foundation_sdk.builders import timeseries as series
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models

SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
SHORT = 4  # the height of a row of figures


def board(name, title, description, *, span, variables, alerts, panels):
    """``alerts`` selects the firing alerts that are drawn over every graph."""
    marks = (
        dashboard.AnnotationQuery()
        .name("Alerts")
        .datasource(SOURCE)
        .enable(True)
        .icon_color("orange")
        .expr(f"stillwatch_alerts_firing{{{alerts}}} > 0")
        .title_format("{{kind}}")
        .text_format("{{group}} {{unit}}")
        .tag_keys("kind,unit")
    )
    links = dashboard.DashboardLink("stillwatch").type(models.DashboardLinkType.DASHBOARDS)
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    built = (
        dashboard.Dashboard(f"stillwatch: {title}")
        .uid(f"stillwatch-{name}")
        .description(description)
        .tags(["stillwatch"])
        .time(f"now-{span}", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(links.tags(["stillwatch"]).keep_time(True))
        .variables([source, *variables])
        .annotation(marks)
    )
    for number, panel in enumerate(panels, start=1):
        built.with_panel(panel.id(number))
    return built.build()


def choice(name, selector, *, several=False):
    """A variable over the values of the label ``name``."""
    variable = (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(f"label_values({selector}, {name})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )
    if several:
        everything = models.VariableOption(text="All", value="$__all")
        variable.multi(True).include_all(True).current(everything)
    return variable


def link(url):
    return dashboard.DashboardLink("Open").type(models.DashboardLinkType.LINK).url(url)


def steps(first, *rest):
    """Thresholds: a colour, then pairs of a value and the colour from there on."""
    levels = [
        models.Threshold(value=value, color=colour) for value, colour in [(None, first), *rest]
    ]
    return dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(levels)


def words(*shown):
    """Value mappings: pairs of a text and a colour, for 0, 1 and so on."""
    results = {
        str(value): models.ValueMappingResult(text=text, color=colour, index=value)
        for value, (text, colour) in enumerate(shown)
    }
    return [models.ValueMap(options=results)]


def figure(title, description, unit, queries, width):
    """Present values. An instant query, so that a figure which is no longer known goes blank."""
    return (
        _panel(stat.Panel(), title, description, unit, queries, width, instant=True)
        .height(SHORT)
        .graph_mode(options.BigValueGraphMode.NONE)
        .text_mode(options.BigValueTextMode.VALUE_AND_NAME)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(steps("text"))
    )


def graph(title, description, unit, queries, width=12, *, line=None, dashed=""):
    """``line`` is a control limit; ``dashed`` names by letter the queries that are limits."""
    legend = common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)
    panel = (
        _panel(series.Panel(), title, description, unit, queries, width)
        .height(8)
        .legend(legend.display_mode(options.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
    )
    if line is not None:
        style = common.GraphThresholdsStyleConfig().mode(options.GraphThresholdsStyleMode.DASHED)
        panel.thresholds(steps("green", (line, "red"))).thresholds_style(style)
        panel.axis_soft_min(0).axis_soft_max(1.2 * line)
    for letter in dashed:
        looks = {
            "custom.lineStyle": {"fill": "dash", "dash": [10, 10]},
            "color": {"mode": "fixed", "fixedColor": "gray"},
        }
        panel.override_by_query(letter, [models.DynamicConfigValue(*it) for it in looks.items()])
    return panel


def timeline(title, description, queries, shown):
    return (
        _panel(statetimeline.Panel(), title, description, "none", queries, 24)
        .height(5)
        .mappings(words(*shown))
        .merge_values(True)
        .fill_opacity(70)
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.PALETTE_CLASSIC))
        .legend(common.VizLegendOptions().show_legend(False))
    )


def _panel(panel, title, description, unit, queries, width, instant=False):
    """``queries`` maps each legend to its PromQL."""
    for letter, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel.title(title).description(description).unit(unit).datasource(SOURCE).span(width)
