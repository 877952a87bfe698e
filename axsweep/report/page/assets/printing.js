// A chart is drawn for one width, so the page takes a sheet's width before it is printed, and all charts are drawn again.

const LEAST_ZOOM = 0.7;
let openedForPrint = [];

/** A table that is too wide for the sheet is made smaller. Its words are broken only if that is not enough. */
function fitTables() {
  const tables = [...document.querySelectorAll("table:not([style])")];
  const fits = tables.map((table) => table.parentElement.clientWidth / table.offsetWidth);
  tables.forEach((table, index) => {
    if (fits[index] < 1) table.style.setProperty("--fit", Math.max(0.98 * fits[index], LEAST_ZOOM));
    table.classList.toggle("cramped", 0.98 * fits[index] < LEAST_ZOOM);
  });
}

addEventListener("beforeprint", () => {
  document.documentElement.classList.add("printing");
  openedForPrint = [...document.querySelectorAll(".findings > .shortlist .verdict:not([open])")];
  for (const verdict of openedForPrint) verdict.open = true;
  fitTables();
  cards.filter((card) => !card.hidden).forEach(drawCard);
  redrawTimeline();
});

addEventListener("afterprint", () => {
  document.documentElement.classList.remove("printing");
  for (const verdict of openedForPrint) verdict.open = false;
  redraw();
});

