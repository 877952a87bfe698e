// A chart is drawn for one width, so the page takes a sheet's width before it is printed, and all charts are drawn again.

let openedForPrint = [];

addEventListener("beforeprint", () => {
  document.documentElement.classList.add("printing");
  openedForPrint = [...document.querySelectorAll(".findings > .shortlist .verdict:not([open])")];
  for (const verdict of openedForPrint) verdict.open = true;
  // Only a table that is too wide for the sheet may break its words.
  const tooWide = [...document.querySelectorAll("table")].filter((each) => each.offsetWidth > each.parentElement.clientWidth);
  for (const table of tooWide) table.classList.add("cramped");
  cards.filter((card) => !card.hidden).forEach(drawCard);
  redrawTimeline();
});

addEventListener("afterprint", () => {
  document.documentElement.classList.remove("printing");
  for (const verdict of openedForPrint) verdict.open = false;
  redraw();
});

