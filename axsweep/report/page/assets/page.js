// The filters, the short lists and the list of series. A chart is drawn only when it comes into view.

const filters = document.getElementById("filters");
const search = document.getElementById("search");
const entries = [...document.getElementById("entries").children];
const cards = [...document.querySelectorAll("[data-draw]")];
const DRAW = { scaling: drawScaling, stages: drawStages };
let wanted = () => true;

function drawCard(card) {
  onceInView.unobserve(card);
  DRAW[card.dataset.draw](card, JSON.parse(card.querySelector("script").textContent), wanted);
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
    part.hidden = !part.dataset.series.split(" ").some(wanted);
  }
  document.querySelectorAll(".shortlist").forEach(shorten);
  document.querySelectorAll(".tallies .badge").forEach(recount);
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
  drawTimeline(current());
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
addEventListener("beforeprint", () => cards.filter((card) => card.offsetParent).forEach(drawCard));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
applyFilters();
