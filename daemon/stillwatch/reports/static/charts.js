// Draws each <div class="chart"> from the figure in the JSON block after it, once it is near the
// screen. The rules that figures follow are in charts.py.
"use strict";

const Charts = (() => {
  const axis = {
    gridcolor: "#e9ecef", linecolor: "#c5ccd3", zeroline: false, automargin: true,
    ticklabelstandoff: 3,
    title: { standoff: 8, font: { size: 12 } },
  };
  const dateTicks = [
    { dtickrange: [null, 59e3], value: "%H:%M:%S\n%-d %b" },
    { dtickrange: [59e3, 86e6], value: "%H:%M\n%-d %b" },
    { dtickrange: [86e6, null], value: "%-d %b\n%Y" },
  ];
  const template = {
    layout: {
      font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#4a5663" },
      margin: { l: 56, r: 14, t: 28, b: 38 },
      paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
      hoverlabel: { namelength: -1, bgcolor: "#fff", font: { color: "#2b3642" } },
      // On a touch screen, a drag scrolls the page.
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      xaxis: { ...axis, showline: true }, yaxis: axis,
    },
  };
  const config = { displayModeBar: false, showTips: false, doubleClick: "reset" };

  const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%{": "&#37;{", "\n": "<br>" };
  function asText(key, value) {
    if (typeof value !== "string" || /(template|format)$/.test(key)) return value;
    return value.replace(/[&<>\n]|%\{/g, (mark) => ENTITIES[mark]);
  }

  // plotly.js knows no time zones, so it is given what the plant's clock read.
  const clock = new Intl.DateTimeFormat("en-US", {
    timeZone: document.body.dataset.timezone, timeZoneName: "longOffset",
  });
  const offsets = new Map();
  function offset(seconds) {
    const quarter = Math.floor(seconds / 900);
    if (!offsets.has(quarter)) {
      const [, sign, hours, minutes] =
        /GMT([+-])(\d\d):(\d\d)/.exec(clock.format(quarter * 9e5)) ?? [0, "+", 0, 0];
      offsets.set(quarter, (sign === "+" ? 60 : -60) * (hours * 60 + Number(minutes)));
    }
    return offsets.get(quarter);
  }
  function toClock(seconds) {
    if (typeof seconds !== "number") return seconds;
    return new Date((seconds + offset(seconds)) * 1000).toISOString().slice(0, -1);
  }
  function fromClock(text) {
    const read = Date.parse(text.replace(" ", "T") + (text.length > 10 ? "Z" : "")) / 1000;
    return read - offset(read - offset(read));
  }
  function showPlantTime({ data, layout }) {
    for (const trace of data) trace.x = trace.x?.map(toClock);
    for (const mark of [...layout.shapes ?? [], ...layout.annotations ?? []]) {
      if (mark.xref === "paper") continue;
      for (const key of ["x", "x0", "x1"]) if (key in mark) mark[key] = toClock(mark[key]);
    }
    const range = layout.xaxis.range?.map(toClock);
    layout.xaxis = { tickformatstops: dateTicks, hoverformat: "%Y-%m-%d %H:%M", ...layout.xaxis };
    if (range) layout.xaxis.range = range;
  }

  const extent = (values) => [Math.min, Math.max].map((f) => values.reduce((a, b) => f(a, b)));

  // Fits y to the lines in view. Before `clipUntil`, a brief and far excursion, such as a stop, may
  // run off the chart rather than flatten it.
  function fitHeight({ data, layout }, clipUntil = -Infinity) {
    const [from, to] = layout.xaxis.range ?? [-Infinity, Infinity];
    const seen = (layout.shapes ?? []).filter((mark) => mark.xref === "paper").map((m) => m.y0);
    const doubtful = [];
    for (const { x, y, fill } of data) {
      const values = [];
      y.forEach((value, at) => {
        const reach = [x[at - 1] ?? x[at], x[at], x[at + 1] ?? x[at]];
        if (value === null || Math.max(...reach) < from || Math.min(...reach) > to) return;
        (fill || x[at] >= clipUntil || at === y.length - 1 ? seen : values).push(value);
      });
      values.sort((a, b) => a - b);
      const tail = Math.floor(values.length / 8);
      if (values.length) seen.push(values[tail], values.at(-1 - tail));
      doubtful.push(values);
    }
    if (!seen.length) return;
    const fromZero = layout.yaxis.rangemode === "tozero";
    let [low, high] = extent(seen);
    const [floor, ceiling] = high > low ? [2 * low - high, 2 * high - low] : [-Infinity, Infinity];
    const kept = doubtful.flat().filter((value) => value >= floor && value <= ceiling);
    [low, high] = extent([low, high, ...(fromZero ? [0] : []), ...kept]);
    const room = high - low || Math.abs(high) || 1;
    layout.yaxis.range ??= [fromZero ? low : low - 0.06 * room, high + 0.16 * room];
  }

  const near = new Set();
  const zooms = new Map(); // by link, the range of x that the reader chose
  const drawn = new WeakMap(); // by chart, what it last drew

  async function draw(chart) {
    const source = chart.nextElementSibling.textContent;
    const range = zooms.get(chart.dataset.link);
    const state = `${chart.clientWidth} ${range} ${source}`;
    if (!chart.clientWidth || drawn.get(chart) === state) return;
    const first = !drawn.has(chart);
    drawn.set(chart, state);

    const { data, layout, link, clipUntil } = JSON.parse(source, asText);
    Object.assign(layout, { template, width: chart.clientWidth, uirevision: link ? null : "kept" });
    // On a phone, the legend needs the left margin too.
    const narrow = chart.clientWidth < 440 && { x: -0.14, font: { size: 10 } };
    layout.legend = { uirevision: "kept", ...narrow, ...layout.legend };
    if (link) {
      if (range) layout.xaxis.range = range;
      // Fixed margins keep the time axes of linked charts in line.
      layout.yaxis = { fixedrange: true, automargin: false, ...layout.yaxis };
      fitHeight({ data, layout }, range ? undefined : clipUntil);
    }
    if (layout.xaxis?.type === "date") showPlantTime({ data, layout });
    await Plotly.react(chart, data, layout, { ...config, ...(link && { doubleClick: false }) });
    if (first && link) followZoom(chart);
    chart.dataset.drawn = "";
  }

  function followZoom(chart) {
    chart.on("plotly_doubleclick", () => zoom(chart.dataset.link, null));
    chart.on("plotly_relayout", (change) => {
      if (!Object.keys(change).some((key) => key.startsWith("xaxis.range"))) return;
      const { type, range } = chart.layout.xaxis;
      zoom(chart.dataset.link, type === "date" ? range.map(fromClock) : [...range]);
    });
  }

  function zoom(link, range) {
    zooms.set(link, range);
    near.forEach(draw);
    document.dispatchEvent(new CustomEvent("zoomed", { detail: { link, range } }));
  }

  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) near[isIntersecting ? "add" : "delete"](target);
    near.forEach(draw);
  }, { rootMargin: "300px" });
  const known = new Set();

  // Call after the page has changed.
  function update() {
    for (const chart of known) {
      if (chart.isConnected) continue;
      watcher.unobserve(chart);
      known.delete(chart);
      near.delete(chart);
      Plotly.purge(chart);
    }
    for (const chart of document.querySelectorAll(".chart")) {
      known.add(chart);
      watcher.observe(chart);
    }
    near.forEach(draw);
  }

  // <a data-zoom="LINK" data-from="X" data-to="X"> zooms; without a range, it shows everything.
  document.addEventListener("click", ({ target }) => {
    const { zoom: link, from, to } = target.closest("[data-zoom]")?.dataset ?? {};
    if (link) zoom(link, from ? [Number(from), Number(to)] : null);
  });
  addEventListener("resize", () => near.forEach(draw));
  addEventListener("beforeprint", () => known.forEach(draw));
  update();
  return { update, zooms };
})();
