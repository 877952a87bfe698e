// The address holds the view, as in #model=yunet&series=ID&at=history, so that it can be reloaded or sent.

let section = ""; // the last section or card that the reader went to

function saveView() {
  const settings = [...filters.querySelectorAll("select")].map(({ name }) => [name, chosen(name)]);
  settings.push(["find", search.value], ["series", current()?.value], ["at", section]);
  history.replaceState(null, "", `#${new URLSearchParams(settings.filter(([, value]) => value))}`);
}

function restoreView() {
  const view = new URLSearchParams(location.hash.slice(1));
  const absent = [];
  for (const select of filters.querySelectorAll("select")) {
    const name = view.get(select.name);
    const index = [...select.options].findIndex((option) => option.dataset.name === name);
    select.selectedIndex = Math.max(0, index);
    if (name && index < 0) absent.push(`${select.name}=${name}`);
  }
  search.value = view.get("find") ?? "";
  const entry = entries.find(({ value }) => value === view.get("series"));
  if (entry) choose(entry);
  else if (view.has("series")) absent.push(`series=${view.get("series")}`);
  if (view.has("at") && !document.getElementById(view.get("at"))) absent.push(`at=${view.get("at")}`);
  const note = document.getElementById("absent");
  note.textContent = `This report has nothing with ${absent.join(" or ")}, so that part of the link is ignored.`;
  note.hidden = !absent.length;
  applyFilters();
  if (view.has("at") && !absent.length) goTo(view.get("at"));
}

function goTo(id) {
  section = id;
  const target = document.getElementById(id);
  if (target?.matches(".beyond")) target.closest(".shortlist").querySelector(":scope > .more").click();
  target?.scrollIntoView();
}

// These listeners run after those that change the view.
filters.addEventListener("change", saveView);
filters.addEventListener("reset", () => setTimeout(saveView));
search.addEventListener("input", saveView);
document.getElementById("entries").addEventListener("keydown", saveView);
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link) {
    event.preventDefault();
    goTo(link.hash.slice(1));
  } else if (event.target.closest("#entries button")) {
    section = "history";
  } else return;
  saveView();
});
addEventListener("hashchange", restoreView);
restoreView();

