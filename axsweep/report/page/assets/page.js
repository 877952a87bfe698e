// The filters, the short lists and the list of series. A chart is drawn only when it comes into view.

const filters = document.getElementById("filters");
const search = document.getElementById("search");
const entries = [...document.getElementById("entries").children];
const cards = [...document.querySelectorAll("[data-draw]")];
const DRAW = { scaling: drawScaling, stages: drawStages, result: drawResult };
let wanted = () => true;

/** The name that a filter is set to, or "" if it is not set. */
const chosen = (facet) => filters.elements[facet].selectedOptions[0].dataset.name ?? "";

function drawCard(card) {
  onceInView.unobserve(card);
  DRAW[card.dataset.draw](card, JSON.parse(card.querySelector("script").textContent), wanted, chosen("backend"));
}

const onceInView = new IntersectionObserver(
  (seen) => seen.filter((each) => each.isIntersecting).forEach(({ target }) => drawCard(target)),
  { rootMargin: "400px" },
);

function applyFilters() {
  const selects = [...filters.querySelectorAll("select")];
  const allowed = selects.filter((select) => select.value).map((select) => new Set(select.value.split(" ")));
  wanted = (series) => allowed.every((ids) => ids.has(series));
  document.body.classList.toggle("filtered", allowed.length > 0);
  for (const select of selects) select.classList.toggle("set", Boolean(select.value));
  for (const part of document.querySelectorAll("[data-series]")) {
    const { series, backend } = part.dataset;
    part.hidden = !series.split(" ").some(wanted) || (backend !== undefined && backend !== chosen("backend"));
  }
  document.querySelectorAll(".shortlist").forEach(shorten);
  document.querySelectorAll(".tallies .badge").forEach(recount);
  document.querySelectorAll(".findings").forEach(retitle);
  const names = selects.filter((select) => select.value).map(({ name }) => `${name}=${chosen(name)}`);
  const count = entries.filter((entry) => wanted(entry.value)).length;
  document.getElementById("shown").textContent = `${entries.length ? `${count} series` : "Studies"} with ${names.join(" ")}`;
  for (const card of cards) {
    onceInView.unobserve(card);
    onceInView.observe(card);
  }
  narrowEntries();
}

function recount(tally) {
  const { kind } = tally.dataset;
  const rows = tally.closest(".findings").querySelectorAll(`.verdict:not([hidden]) .badge[data-kind="${kind}"]`);
  tally.textContent = `${rows.length} ${kind}`;
  tally.hidden = !rows.length;
}

/** The most urgent verdict that the filters leave gives the heading. "No baseline" gives it only if it is alone. */
function retitle(card) {
  const left = [...card.querySelectorAll(".verdict:not([hidden])")];
  const first = left.find(({ dataset }) => dataset.tone !== "no baseline") ?? left[0];
  const { heading, tone } = (document.body.matches(".filtered") ? first : card)?.dataset ?? {};
  card.querySelector("h3").textContent = heading ?? "No verdict matches";
  card.dataset.kind = tone ?? "";
}

function shorten(list) {
  const [items, more, nothing] = list.children;
  const left = [...items.children].filter((item) => !item.hidden);
  const first = Number(list.dataset.first);
  const [long, all] = [left.length > first + 1, more.ariaExpanded === "true"];
  left.forEach((item, index) => item.classList.toggle("beyond", long && !all && index >= first));
  more.hidden = !long;
  more.textContent = all ? "Show fewer" : `Show ${left.length - first} more`;
  nothing.hidden = left.length > 0 || !nothing.textContent;
}

const current = () => entries.find((entry) => entry.ariaCurrent === "true");

function narrowEntries() {
  const typed = search.value.toLowerCase().split(/\s+/);
  const words = typed.map((word) => (/=\d+$/.test(word) ? `${word} ` : word)); // cores=1 doesn't find cores=16
  for (const entry of entries) {
    const text = ` ${entry.textContent.toLowerCase().replace(/\s+/g, " ")} `;
    entry.hidden = !wanted(entry.value) || !words.every((word) => text.includes(word));
  }
  const left = entries.filter((entry) => !entry.hidden);
  document.querySelector(".index .nothing").hidden = left.length > 0;
  timeline.hidden = !left.length;
  if (left.length && !left.includes(current())) {
    const [urgent] = document.querySelector(".verdict:not([hidden]) [data-show]")?.dataset.show.split(" ") ?? [];
    choose(left.find((entry) => entry.value === urgent) ?? left[0]);
  }
}

function choose(entry) {
  for (const each of [current() ?? entry, entry]) each.ariaCurrent = String(each === entry);
  const list = entry.parentElement;
  const [box, row] = [list, entry].map((each) => each.getBoundingClientRect());
  if (row.top < box.top || row.bottom > box.bottom) list.scrollTop += row.top - box.top - box.height / 3;
  hideTip();
  drawTimeline(entry);
}

function redraw() {
  applyFilters();
  redrawTimeline();
}

filters.addEventListener("change", applyFilters);
filters.addEventListener("reset", () => setTimeout(applyFilters));
search.addEventListener("input", narrowEntries);
document.addEventListener("click", ({ target }) => {
  const entry = target.closest("#entries button");
  if (entry) {
    choose(entry);
  } else if (target.matches(".more")) {
    target.ariaExpanded = String(target.ariaExpanded !== "true");
    shorten(target.parentElement);
    if (target.ariaExpanded === "false") target.scrollIntoView({ block: "nearest" });
  } else if (target.dataset.show) {
    search.value = "";
    narrowEntries();
    choose(entries.find(({ value, hidden }) => !hidden && target.dataset.show.includes(value)));
  }
});
document.getElementById("entries").addEventListener("keydown", (event) => {
  const left = entries.filter((entry) => !entry.hidden);
  const next = left[left.indexOf(event.target) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  if (!next) return;
  event.preventDefault();
  next.focus();
  choose(next);
});
addEventListener("scroll", hideTip);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

