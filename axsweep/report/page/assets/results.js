// The chart of a result card: one figure against another, with a limit and the point that is recommended.

/** `joined` draws lines between the dots of one name. `counts` says that x is a whole number. */
function drawResult(card, { dots, x_title, y_title, limit, joined, counts }) {
  const lines = [...new Set(dots.map((dot) => dot.line))].map((name, index) => ({
    name,
    dots: dots.filter((dot) => dot.line === name),
    ...lineStyle(index),
  }));
  fillLegend(card, lines);
  const traces = lines.map(({ dots, paint, dash, symbol }) => ({
    x: dots.map((dot) => dot.x),
    y: dots.map((dot) => dot.y),
    mode: joined ? "lines+markers" : "markers",
    cliponaxis: false,
    line: { color: paint, dash, width: 1.25 },
    marker: {
      color: paint,
      opacity: 0.85,
      size: dots.map((dot) => (dot.label ? 14 : 9)),
      symbol: dots.map((dot) => (dot.allowed ? symbol : "x-thin")),
      line: { color: dots.map((dot) => (dot.allowed ? colour("card") : paint)), width: 1.75 },
    },
    tip: (index) => dots[index].tip,
  }));
  const along = (key) => [...dots.map((dot) => dot[key]), ...(limit?.axis === key ? [limit.value] : [])];
  const [least, most] = [Math.min(...along("x")), Math.max(...along("x"))];
  const margin = Math.max(0.12 * (most - least), counts ? 0.5 : 0.005 * most);
  const ticks = counts && { tickvals: [...new Set(along("x"))] };
  plot(card.querySelector(".chart"), traces, {
    margin: { l: 56, r: 14, t: 20, b: 42 },
    xaxis: axis(x_title, { range: [least - margin, most + margin], ...ticks }),
    yaxis: axis(y_title, { range: [0, 1.2 * Math.max(...along("y"))] }),
    shapes: limit ? [limitLine(limit)] : [],
    annotations: [...dots.filter((dot) => dot.label).map(pickLabel), ...(limit ? [limitLabel(limit)] : [])],
  });
}

function pickLabel({ label, x, y }) {
  return { text: literal(label), x, y, yshift: 17, showarrow: false, font: { color: colour("ink"), weight: 600 } };
}

function limitLine({ axis, value }) {
  const across = axis === "x" ? "y" : "x";
  const line = { color: colour("doubt"), width: 1.25, dash: "dash" };
  const place = { [`${axis}0`]: value, [`${axis}1`]: value, [`${across}ref`]: "paper", [`${across}0`]: 0, [`${across}1`]: 1 };
  return { type: "line", line, ...place };
}

function limitLabel({ axis, value, label }) {
  const above = { x: value, yref: "paper", y: 1, yanchor: "bottom" };
  const beneath = { y: value, xref: "paper", x: 1, xanchor: "right", yanchor: "top" }; // latency has risen by there
  return { text: literal(label), ...(axis === "x" ? above : beneath), showarrow: false, font: { color: colour("doubt") } };
}
