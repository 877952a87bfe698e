// The charts of the scaling cards and the stage cards. `wanted` says whether the filters leave a series, and
// `backend` is the value of the back-end filter.

const DASHES = ["solid", "dash", "dot"];
const BEST = "A best trade-off: no other point shown is both faster and quicker to answer.";
const LONGEST_TICK = 44;

function drawScaling(card, data, wanted, backend) {
  const lines = data.lines
    .map(({ name, points }, index) => ({
      name,
      points: points
        .filter((point) => wanted(point.series))
        .map((point) => ({ ...point, best: point.best_with.includes(backend) })),
      paint: colour(`line-${index % LINE_COLOURS}`),
      dash: DASHES[Math.floor(index / LINE_COLOURS) % DASHES.length],
    }))
    .filter(({ points }) => points.length);
  fillLegend(card, lines);
  const all = lines.flatMap(({ points }) => points);
  // No line joins an older point to the newer ones.
  const stretches = lines
    .flatMap((line) => [false, true].map((older) => ({ ...line, older, points: line.points.filter((point) => point.older === older) })))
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
  const dots = ({ paint, dash, older }) => ({
    mode: older ? "markers" : "lines+markers",
    line: { color: paint, dash },
    marker: { size: 8, color: paint, symbol: older ? "diamond-open" : "circle" },
  });
  const numberedDots = ({ points, paint, dash, older }) => ({
    mode: older ? "markers+text" : "lines+markers+text",
    text: points.map((point) => String(point.window ?? "")),
    textfont: { size: 10, weight: 600, color: points.map((point) => (point.best ? "#fff" : paint)) },
    line: { color: paint, width: 1, dash },
    marker: {
      size: 18,
      symbol: older ? "diamond" : "circle",
      color: points.map((point) => (point.best ? paint : colour("card"))),
      line: { color: paint, width: 1 },
    },
  });
  const top = 1.1 * Math.max(...all.map((point) => Math.min(point.high ?? point.fps, 1.5 * point.fps)));
  const throughput = () => axis("throughput (fps)", { range: [0, top] });
  const [byCores, byLatency] = card.querySelectorAll(".chart");

  const windows = [...new Set(all.map((point) => point.window))].filter(Boolean);
  plot(byCores, across("window", dots), {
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
  const tick = ({ name }) => literal(name.length > LONGEST_TICK ? `${name.slice(0, LONGEST_TICK - 1)}…` : name);
  chart.style.height = `${56 + 28 * rows.length}px`;
  plot(chart, bars, {
    barmode: "stack",
    bargap: 0.3,
    xaxis: axis("wall time per frame (ms)", { rangemode: "tozero" }),
    yaxis: axis("", {
      tickvals: [...rows.keys()],
      ticktext: rows.map((row) => tick(data.points[row])),
      range: [rows.length - 0.5, -0.5],
      fixedrange: true,
      showgrid: false,
    }),
  });
}

