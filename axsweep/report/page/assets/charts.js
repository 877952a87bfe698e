// What all charts share: colours, axes, the tooltip, and the one call to the charting library.
"use strict";

const LINE_COLOURS = 8;
const HOST_COLOURS = 6;
const DASHES = ["solid", "dash", "dot"];
const SYMBOLS = ["circle", "square", "triangle-up", "triangle-down"];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const lineStyle = (index) => ({
  symbol: SYMBOLS[index % SYMBOLS.length],
  paint: colour(`line-${index % LINE_COLOURS}`),
  dash: DASHES[Math.floor(index / LINE_COLOURS) % DASHES.length],
});

/** An element whose children are elements or plain text. Nothing in this script writes markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Plotly reads tags in its labels, and TeX between dollar signs. */
const literal = (text) => text.replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`);

function axis(title, more) {
  return {
    title: { text: title, standoff: 8, font: { size: 12 } },
    type: "linear",
    automargin: true,
    ticklabelstandoff: 4,
    zeroline: false,
    gridcolor: colour("grid"),
    linecolor: colour("rule"),
    ...more,
  };
}

/** A trace's `tip` gives the tooltip's lines for one of its points; the first line is the heading. */
function plot(chart, traces, layout) {
  const data = traces.map(({ tip, ...trace }) => ({ hoverinfo: tip ? "none" : "skip", ...trace }));
  const whole = {
    font: { family: getComputedStyle(chart).fontFamily, size: 11, color: colour("muted") },
    margin: { l: 56, r: 14, t: 10, b: 42 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    hovermode: "closest",
    dragmode: matchMedia("(any-pointer: coarse)").matches ? false : "zoom", // a swipe must scroll the page
    ...layout,
  };
  const config = { displayModeBar: false, responsive: true, showTips: false, doubleClick: "reset" };
  Plotly.newPlot(chart, data, whole, config);
  for (const name of ["plotly_hover", "plotly_click"]) {
    chart.on(name, ({ points: [{ curveNumber, pointIndex }], event }) => {
      showTip(traces[curveNumber].tip(pointIndex), event);
    });
  }
  chart.on("plotly_unhover", hideTip);
  offerTipsByKeyboard(chart, traces);
}

/** The arrow keys, Home and End go through the tooltips of a chart that has the focus. */
function offerTipsByKeyboard(chart, traces) {
  let position = -1;
  chart.tabIndex = 0;
  chart.onblur = hideTip;
  chart.onkeydown = (event) => {
    if (event.key === "Escape") hideTip();
    const stops = traces
      .filter((trace) => trace.tip)
      .flatMap(({ x, y, tip }) => x.flatMap((_, i) => (x[i] === null || y[i] === null ? [] : [() => tip(i)])));
    const next = { ArrowRight: position + 1, ArrowLeft: position - 1, Home: 0, End: stops.length - 1 }[event.key];
    if (next === undefined || !stops.length) return;
    event.preventDefault();
    position = Math.min(Math.max(next, 0), stops.length - 1);
    const { left, top } = chart.getBoundingClientRect();
    showTip(stops[position](), { clientX: left + 48, clientY: Math.max(0, top) });
  };
}

function showTip([heading, ...lines], { clientX, clientY }) {
  const tip = document.getElementById("tip");
  tip.replaceChildren(element("strong", {}, heading), ...lines.map((line) => element("div", {}, line)));
  tip.hidden = false;
  const place = (pointer, size, room) => Math.max(4, pointer + 16 + size < room ? pointer + 16 : pointer - 16 - size);
  tip.style.left = `${place(clientX, tip.offsetWidth, document.documentElement.clientWidth)}px`;
  tip.style.top = `${place(clientY, tip.offsetHeight, innerHeight)}px`;
}

function hideTip() {
  document.getElementById("tip").hidden = true;
}

function fillLegend(card, entries) {
  const entry = ({ name, paint }) => element("span", {}, element("i", { style: `background: ${paint}` }), name);
  card.querySelector(".legend").replaceChildren(...entries.map(entry));
}

