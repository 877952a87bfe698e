// The charts of the scaling cards and the stage cards. `wanted` says whether the filters leave a series, and
// `backend` is the value of the back-end filter.

const BEST = "A best trade-off: no other point shown is both faster and quicker to answer.";
const SPREAD = 0.05; // of a window's value, between points that share it
const TICK_LINE_PX = 15;
const BUBBLE_PX = 18;
const MARGINS_PX = { x: 70, y: 52 }; // what the axes take of a chart

function drawScaling(card, data, wanted, backend) {
  const lines = data.lines
    .map(({ name, points, colour: index }) => ({
      name,
      points: points
        .filter((point) => wanted(point.series))
        .map((point) => ({ ...point, best: point.best_with.includes(backend) })),
      ...lineStyle(index),
    }))
    .filter(({ points }) => points.length);
  fillLegend(card, lines);
  const all = lines.flatMap(({ points }) => points);
  // Points with one window stand side by side, so that none covers another.
  for (const point of all) {
    const same = all.filter((other) => other.window === point.window);
    const step = Math.min(SPREAD, 0.3 / same.length);
    point.place = point.window && point.window * (1 + step) ** (same.indexOf(point) - (same.length - 1) / 2);
  }
  // No line joins an older point to the newer ones.
  const stretches = lines
    .flatMap((line) => [false, true].map((older) => ({ ...line, older })))
    .map((line) => ({ ...line, points: line.points.filter((point) => point.older === line.older) }))
    .filter(({ points }) => points.length);
  const intervals = (line, key) => ({
    name: "interval",
    x: line.points.flatMap((point) => [point[key], point[key], null]),
    y: line.points.flatMap((point) => [point.low, point.high, null]),
    mode: "lines+markers",
    opacity: 0.5,
    line: { color: line.paint, width: 1.5 },
    marker: { symbol: "line-ew-open", size: 8, color: line.paint },
  });
  const tipOf = ({ points }) => (index) => [...points[index].tip, ...(points[index].best ? [BEST] : [])];
  const dots = (line, key, size) => ({
    x: line.points.map((point) => point[key]),
    y: line.points.map((point) => point.fps),
    cliponaxis: false,
    mode: line.older ? "markers" : "lines+markers",
    line: { color: line.paint, dash: line.dash, width: size / 4 },
    marker: { size, color: line.paint, symbol: line.older ? "diamond-open" : line.symbol },
  });
  const leaders = ({ points, paint }) => ({
    name: "leader",
    x: points.flatMap((point) => [point.p99_ms, point.bubble.x, null]),
    y: points.flatMap((point) => [point.fps, point.bubble.y, null]),
    mode: "lines",
    line: { color: paint, width: 1, dash: "dot" },
  });
  const bubbles = ({ points, paint, older }) => ({
    x: points.map((point) => point.bubble.x),
    y: points.map((point) => point.bubble.y),
    cliponaxis: false,
    mode: "markers+text",
    text: points.map((point) => String(point.window ?? "")),
    textfont: { size: 10, weight: 600, color: points.map((point) => (point.best ? "#fff" : paint)) },
    marker: {
      size: BUBBLE_PX,
      symbol: older ? "diamond" : "circle",
      color: points.map((point) => (point.best ? paint : colour("card"))),
      line: { color: paint, width: 1 },
    },
    tip: tipOf({ points }),
  });
  const top = 1.1 * Math.max(...all.map((point) => Math.min(point.high ?? point.fps, 1.5 * point.fps)));
  const throughput = () => axis("throughput (fps)", { range: [0, top] });
  const [byCores, byLatency] = card.querySelectorAll(".chart");

  const windows = [...new Set(all.map((point) => point.window))].filter(Boolean);
  const scaling = stretches.flatMap((line) => [intervals(line, "place"), { ...dots(line, "place", 8), tip: tipOf(line) }]);
  plot(byCores, scaling, {
    xaxis: axis("cores (frames in flight)", { type: "log", tickvals: windows, ticktext: windows.map(String) }),
    yaxis: throughput(),
  });

  const timed = all.some((point) => point.p99_ms !== null);
  const right = 1.1 * Math.max(...all.map((point) => point.p99_ms)) || 1;
  placeBubbles(all, byLatency, right, top);
  const beneath = stretches.flatMap((line) => [intervals(line, "p99_ms"), dots(line, "p99_ms", 4), leaders(line)]);
  plot(byLatency, [...beneath, ...stretches.map(bubbles)], {
    xaxis: axis("p99 latency under load (ms)", { range: [0, right], showticklabels: timed }),
    yaxis: { ...throughput(), showticklabels: timed },
    annotations: timed ? [] : [centred("These runs have no latency under load.")],
  });
}

/** A point's numbered bubble stands on it, or at the nearest free place if another is there. The best come first. */
function placeBubbles(points, chart, right, top) {
  const gap = BUBBLE_PX + 2;
  const stepX = (gap * right) / (chart.offsetWidth - MARGINS_PX.x);
  const stepY = (gap * top) / (chart.offsetHeight - MARGINS_PX.y);
  const steps = [0, -1, 1, -2, 2, -3, 3, -4, 4];
  const moves = steps.flatMap((x) => steps.map((y) => [x, y])).sort((a, b) => Math.hypot(...a) - Math.hypot(...b));
  const taken = [];
  const isInside = ({ x, y }) => x >= 0 && x <= right && y >= 0 && y <= top;
  const isFree = ({ x, y }) => taken.every((other) => Math.hypot((x - other.x) / stepX, (y - other.y) / stepY) > 0.95);
  for (const point of [...points].sort((one, other) => other.best - one.best)) {
    const places = moves.map(([x, y]) => ({ x: point.p99_ms + x * stepX, y: point.fps + y * stepY }));
    point.bubble = point.p99_ms === null ? { x: null, y: null } : (places.filter(isInside).find(isFree) ?? places[0]);
    taken.push(point.bubble);
  }
}

function centred(text) {
  return { text, xref: "paper", yref: "paper", x: 0.5, y: 0.5, showarrow: false, font: { size: 13 } };
}

/** A name as lines of at most `width` characters. It is never cut, since names often differ only at their ends. */
function folded(name, width) {
  const most = Math.max(10, Math.floor(width));
  return name.match(new RegExp(`\\S.{0,${most - 1}}(?= |$)|\\S{${most}}`, "gu"));
}

function drawStages(card, data, wanted) {
  const chart = card.querySelector(".chart");
  if (!chart) return;
  const rows = [...data.points.keys()].filter((row) => wanted(data.points[row].series));
  const paintOf = (stage) => colour(stage.role === "host" ? `host-${stage.colour % HOST_COLOURS}` : stage.role);
  const stages = data.stages
    .filter((stage) => rows.some((row) => stage.wall_ms[row] !== null))
    .map((stage) => ({ ...stage, paint: paintOf(stage) }));
  const asides = { decoder: " (waiting for the decoder)", device: " (device)", host: "" };
  fillLegend(card, stages.map(({ name, role, paint }) => ({ name: name + asides[role], paint })));
  const bars = stages.map((stage) => ({
    type: "bar",
    orientation: "h",
    y: [...rows.keys()],
    x: rows.map((row) => stage.wall_ms[row]),
    marker: { color: stage.paint, line: { color: colour("card"), width: 1 } },
    tip: (index) => stage.tips[rows[index]],
  }));
  const ticks = rows.map((row) => folded(data.points[row].name, Math.min(44, chart.offsetWidth / 14)));
  const rowHeight = 13 + TICK_LINE_PX * Math.max(1, ...ticks.map((lines) => lines.length));
  chart.style.height = `${56 + rowHeight * rows.length}px`;
  plot(chart, bars, {
    barmode: "stack",
    bargap: 0.3,
    xaxis: axis("wall time per frame (ms)", { rangemode: "tozero" }),
    yaxis: axis("", {
      tickvals: [...rows.keys()],
      ticktext: ticks.map((lines) => lines.map(literal).join("<br>")),
      range: [rows.length - 0.5, -0.5],
      fixedrange: true,
      showgrid: false,
    }),
  });
}

