// The charts of the scaling cards and the stage cards. `wanted` says whether the filters leave a series, and
// `backend` is the value of the back-end filter.

const DASHES = ["solid", "dash", "dot"];
const BEST = "A best trade-off: no other point shown is both faster and quicker to answer.";
const SYMBOLS = ["circle", "square", "triangle-up", "triangle-down"];
const SPREAD = 0.05; // of a window's value, between points that share it
const TICK_LINE_PX = 15;

function drawScaling(card, data, wanted, backend) {
  const lines = data.lines
    .map(({ name, points, colour: index }) => ({
      name,
      points: points
        .filter((point) => wanted(point.series))
        .map((point) => ({ ...point, best: point.best_with.includes(backend) })),
      symbol: SYMBOLS[index % SYMBOLS.length],
      paint: colour(`line-${index % LINE_COLOURS}`),
      dash: DASHES[Math.floor(index / LINE_COLOURS) % DASHES.length],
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
  const across = (key, style) =>
    stretches.flatMap((line) => [
      {
        name: "interval",
        x: line.points.flatMap((point) => [point[key], point[key], null]),
        y: line.points.flatMap((point) => [point.low, point.high, null]),
        mode: "lines+markers",
        opacity: 0.5,
        line: { color: line.paint, width: 1.5 },
        marker: { symbol: "line-ew-open", size: 8, color: line.paint },
      },
      {
        x: line.points.map((point) => point[key]),
        y: line.points.map((point) => point.fps),
        cliponaxis: false,
        tip: (index) => [...line.points[index].tip, ...(line.points[index].best ? [BEST] : [])],
        ...style(line),
      },
    ]);
  const dots = ({ paint, dash, symbol, older }) => ({
    mode: older ? "markers" : "lines+markers",
    line: { color: paint, dash },
    marker: { size: 8, color: paint, symbol: older ? "diamond-open" : symbol },
  });
  const numberedDots = ({ points, paint, dash, older }) => ({
    mode: older ? "markers+text" : "lines+markers+text",
    text: points.map((point) => String(point.window ?? "")),
    textfont: { size: 10, weight: 600, color: points.map((point) => (point.best ? "#fff" : paint)) },
    line: { color: paint, width: 1, dash },
    marker: {
      size: 18,
      symbol: older ? "diamond" : "circle",
      color: points.map((point) => (point.best ? paint : "transparent")),
      line: { color: paint, width: 1 },
    },
  });
  const top = 1.1 * Math.max(...all.map((point) => Math.min(point.high ?? point.fps, 1.5 * point.fps)));
  const throughput = () => axis("throughput (fps)", { range: [0, top] });
  const [byCores, byLatency] = card.querySelectorAll(".chart");

  const windows = [...new Set(all.map((point) => point.window))].filter(Boolean);
  plot(byCores, across("place", dots), {
    xaxis: axis("cores (frames in flight)", { type: "log", tickvals: windows, ticktext: windows.map(String) }),
    yaxis: throughput(),
  });

  const timed = all.some((point) => point.p99_ms !== null);
  plot(byLatency, across("p99_ms", numberedDots), {
    xaxis: axis("p99 latency under load (ms)", { rangemode: "tozero", showticklabels: timed }),
    yaxis: { ...throughput(), showticklabels: timed },
    annotations: timed ? [] : [centred("These runs have no latency under load.")],
  });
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

