// One series over time: a chart for each metric, and a table of what happened. Sweeps are named by their position.

const MOST_CHANGES_IN_TIP = 8;
const MOST_LABELS = 6;
const HOUR_MS = 3600000;
const STRIP = 0.1; // of a chart's height
const QUANTITIES = { fps: "throughput", ms: "time", "%": "share", J: "energy per frame" }; // by unit
const TOO_FEW_FRAMES = { kind: "short run", words: "don't rely on this p99" };

async function unpack(holder) {
  const bytes = Uint8Array.from(atob(holder.dataset.packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const timeline = document.getElementById("timeline");
const stories = unpack(timeline);
let redrawTimeline = () => {}; // draws at once, since printing doesn't wait for the data to be unpacked

/** `entry` is the series' line in the list. */
async function drawTimeline(entry) {
  const [data, told] = await Promise.all([unpack(entry), stories]);
  if (entry.ariaCurrent !== "true") return;
  const sweeps = data.times.map((time, at) => {
    const [sweep, commit, changes] = told[data.stories[at]];
    const run = Array.isArray(data.runs[at]) ? `${sweep}.${data.runs[at][0]}` : data.runs[at];
    return { time, when: time.slice(0, 16).replace("T", " "), run, commit, changes };
  });
  timeline.querySelector("h3").textContent = entry.querySelector("strong").textContent;
  timeline.querySelector("header p").textContent = entry.dataset.about;
  const figures = timeline.querySelectorAll("figure");
  // The first chart stays even with no values, to show the broken runs.
  figures.forEach((figure, index) => (figure.hidden = index > 0 && !data.charts[index].lines.length));
  redrawTimeline = () =>
    figures.forEach((figure, index) => figure.hidden || drawMetric(figure, data.charts[index], sweeps, data.events));
  redrawTimeline();

  const events = [...data.events, ...data.charts.flatMap((chart) => chart.events)];
  const lines = data.charts.flatMap((chart) => chart.lines);
  const keys = new Set(events.map((event) => event.kind));
  if (lines.length) keys.add("value");
  if (lines.length && sweeps.length > 1) keys.add("level");
  if (lines.some((line) => line.spreads)) keys.add("spread");
  if (lines.some((line) => line.too_few_frames.length)) keys.add("short run");
  for (const key of timeline.querySelectorAll("[data-key]")) key.hidden = !keys.has(key.dataset.key);
  listEvents(events, sweeps);
  timeline.dataset.drawn = entry.value;
}

function drawMetric(figure, { lines, events: own }, sweeps, shared) {
  const { metric, unit } = figure.dataset;
  const brief = lines.flatMap((line) => line.too_few_frames.map((at) => ({ at, ...TOO_FEW_FRAMES })));
  const events = [...shared, ...own, ...brief];
  const of = (...kinds) => events.filter((event) => kinds.includes(event.kind));
  const measured = new Map(
    lines.flatMap((line) => line.at.map((at, i) => [at, { line, value: line.values[i], spread: line.spreads?.[i] }])),
  );
  const tip = (at) => tipOf(sweeps[at], measured.get(at), unit, events.filter((event) => event.at === at));
  const valueOf = ({ at }) => measured.get(at)?.value ?? null;
  const marks = (kind, marker, y = valueOf) => ({
    name: kind,
    x: of(kind).map(({ at }) => sweeps[at].time),
    y: of(kind).map(y),
    mode: "markers",
    cliponaxis: false,
    marker: { color: colour(kind), ...marker },
  });
  // What has no value goes in a strip of its own beneath the chart, so that it can't be read as a low one.
  const strip = (kind, symbol) => ({
    ...marks(kind, { symbol, size: 7, line: { width: 2, color: colour(kind) } }, () => 0),
    yaxis: "y2",
    tip: (index) => tip(of(kind)[index].at),
  });
  const hasStrip = of("broken", "excluded").length > 0;
  const traces = [
    ...lines.flatMap((line) => lineTraces(line, colour(line.metric === metric ? "device" : "former"), sweeps, tip)),
    marks("worse", { symbol: "diamond", size: 10 }),
    marks("better", { symbol: "diamond", size: 10 }),
    marks("disturbed", { symbol: "square-open", size: 11 }),
    marks("short run", { symbol: "triangle-up-open", size: 12, color: colour("doubt") }),
    marks("accepted", { symbol: "star", size: 13 }),
    ...(hasStrip ? [strip("broken", "x-thin"), strip("excluded", "circle-open")] : []),
  ];
  const breaks = of("units change").map(({ at }) => moment((clock(sweeps[at - 1]) + clock(sweeps[at])) / 2));
  const changes = of("worse", "better");

  figure.querySelector("code").textContent = [...new Set(lines.map((line) => line.metric))].join(" ┊ ") || metric;
  plot(figure.querySelector(".chart"), traces, {
    hovermode: "x",
    hoverdistance: 40,
    margin: { l: 56, r: 20, t: 18, b: 50 },
    xaxis: timeAxis(sweeps, figure.offsetWidth, hasStrip ? "y2" : "y"),
    yaxis: axis(`${QUANTITIES[unit]} (${unit})`, {
      domain: [hasStrip ? STRIP + 0.03 : 0, 1],
      fixedrange: true,
      showticklabels: lines.length > 0,
      showgrid: lines.length > 0,
      range: rangeAround(measured),
    }),
    yaxis2: { domain: [0, STRIP], range: [-1, 1], visible: false, fixedrange: true },
    shapes: [...breaks.map(breakLine), ...(hasStrip ? [stripBackground()] : [])],
    annotations: [
      ...(lines.length ? [] : [centred("No run gave a value.")]),
      ...breaks.slice(-1).map(breakLabel),
      ...changes.slice(-MOST_LABELS).map((event) => changeLabel(event, sweeps[event.at].time, valueOf(event))),
    ],
  });
}

function timeAxis(sweeps, width, anchor) {
  const [first, last] = [clock(sweeps[0]), clock(sweeps.at(-1))];
  const margin = (last - first) / 25 || HOUR_MS;
  return axis("started (UTC)", {
    type: "date",
    range: [moment(first - margin), moment(last + margin)],
    anchor,
    nticks: Math.round(width / 90),
    ...(sweeps.length === 1 && { tickvals: [sweeps[0].time], ticktext: [sweeps[0].when] }),
    tickangle: 0,
    showgrid: false,
    showspikes: true,
    spikemode: "across",
    spikethickness: -1,
    spikedash: "solid",
    spikecolor: colour("muted"),
  });
}

function breakLine(x) {
  const line = { color: colour("units"), width: 1.5, dash: "dot" };
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line };
}

function breakLabel(x) {
  const font = { color: colour("units"), weight: 600 };
  return { text: "units change", x, yref: "paper", y: 1, yanchor: "bottom", showarrow: false, font };
}

function stripBackground() {
  const place = { xref: "paper", yref: "paper", x0: 0, x1: 1, y0: 0, y1: STRIP };
  return { type: "rect", ...place, layer: "below", fillcolor: colour("grid"), line: { width: 0 } };
}

function changeLabel({ change, kind }, x, y) {
  const font = { color: colour(kind), weight: 600 };
  return { text: change, x, y, yshift: change.startsWith("-") ? -15 : 15, showarrow: false, font };
}

const clock = (sweep) => Date.parse(`${sweep.time}Z`);
const moment = (milliseconds) => new Date(milliseconds).toISOString().slice(0, -1);

/** Leaves room for labels, and keeps the noise of a quiet series from looking like events. */
function rangeAround(measured) {
  const values = [...measured.values()].flatMap(({ value, spread }) => spread?.slice(1) ?? value).map(Number);
  const [least, most] = [values.sort((one, other) => one - other)[0], values.at(-1)];
  const room = Math.max(0.04 * most, 0.22 * (most - least));
  return most > 0 ? [Math.max(0, least - room), most + room] : [0, 1];
}

function lineTraces(line, paint, sweeps, tip) {
  // A sweep with no value leaves a gap.
  const slots = line.at.flatMap((at, i) => (i && at > line.at[i - 1] + 1 ? [null, i] : [i]));
  const time = (i) => sweeps[line.at[i]].time;
  const few = sweeps.length <= 90;
  const spreads = {
    name: "spread",
    x: (line.spreads || []).flatMap((_, i) => [time(i), time(i), null]),
    y: (line.spreads || []).flatMap(([, low, high]) => [low, high, null]),
    mode: "lines",
    opacity: 0.25,
    line: { color: paint, width: few ? 6 : 2 },
  };
  const levels = {
    name: "level",
    x: line.levels.flatMap(([first, last]) => [sweeps[first].time, sweeps[last].time, null]),
    y: line.levels.flatMap(([, , level]) => [level, level, null]),
    mode: "lines",
    opacity: few ? 0.45 : 0.75,
    line: { color: colour("ink"), width: 1.25 },
  };
  const alone = (n) => (slots[n - 1] ?? null) === null && (slots[n + 1] ?? null) === null;
  const values = {
    name: line.metric,
    x: slots.map((i) => (i === null ? null : time(i))),
    y: slots.map((i) => (i === null ? null : line.values[i])),
    mode: few || slots.some((_, n) => alone(n)) ? "lines+markers" : "lines",
    line: { color: paint, width: few ? 1.5 : 1 },
    marker: { color: paint, size: few ? 6 : 3 },
    tip: (n) => tip(line.at[slots[n]]),
  };
  return few ? [spreads, levels, values] : [spreads, values, levels];
}

function tipOf({ when, run, commit, changes }, measured, unit, events) {
  const [runs, low, high] = measured?.spread ?? [];
  const figure = measured && (measured.line.metric === unit ? "" : `${measured.line.metric} `) + `${measured.value} ${unit}`;
  const more = changes.length - MOST_CHANGES_IN_TIP;
  return [
    `${figure ?? "No value"} on ${when}`,
    ...(runs > 1 ? [`${runs} runs, from ${low} to ${high} ${unit}`] : []),
    ...events.map(({ kind, words }) => `${kind[0].toUpperCase()}${kind.slice(1)}: ${words}`),
    commit ? `Commit ${commit}` : "No commit was recorded.",
    ...changes.slice(0, MOST_CHANGES_IN_TIP).map((change) => `Changed: ${change}`),
    ...(more > 0 ? [`And ${more} more.`] : []),
    `Run ${run}`,
  ];
}

/** One row for each kind of event in each sweep, the newest first. */
function listEvents(events, sweeps) {
  const groups = new Map();
  for (const event of [...events].sort((one, other) => other.at - one.at)) {
    const key = `${event.at} ${event.kind}`;
    groups.set(key, [...(groups.get(key) ?? []), event]);
  }
  const cell = (lines) => element("td", {}, ...lines.map((line) => element("div", {}, line)));
  const rows = [...groups.values()].map((group) => {
    const [{ at, kind }] = group;
    const badge = element("span", { className: "badge" }, kind);
    badge.dataset.kind = kind;
    const words = [...new Set(group.map((event) => event.words))];
    return element("tr", {}, cell([sweeps[at].when]), cell([badge]), cell(words), cell(sweeps[at].changes));
  });
  timeline.querySelector(".events").hidden = !rows.length;
  timeline.querySelector("tbody").replaceChildren(...rows);
}

