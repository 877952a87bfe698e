// A chart is drawn for one width, so the page takes a sheet's width before it is printed, and all charts are drawn again.

let openedForPrint = [];

addEventListener("beforeprint", () => {
  document.documentElement.classList.add("printing");
  openedForPrint = [...document.querySelectorAll(".findings > .shortlist .verdict:not([open])")];
  for (const verdict of openedForPrint) verdict.open = true;
  cards.filter((card) => !card.hidden).forEach(drawCard);
  redrawTimeline();
});

addEventListener("afterprint", () => {
  document.documentElement.classList.remove("printing");
  for (const verdict of openedForPrint) verdict.open = false;
  redraw();
});

