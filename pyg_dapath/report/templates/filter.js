// The search, the menu of relations, and names that can be clicked.
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const bar = document.querySelector("nav");
const search = document.getElementById("search");
const menu = document.getElementById("relation");
const rows = all(".row");
const lists = all(".list").filter((list) => list.querySelector(".card"));

const plain = (text) => text.normalize("NFC").toLowerCase().replace(/\s+/g, " ").trim();
const unaccented = (text) => plain(text).normalize("NFD").replace(/[\u0300-\u036f]/g, "");
const wordsOf = (text) => unaccented(text).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
// A name is found by its label, and by the graph's own name, which is its tooltip.
const spellings = (name) => [name.textContent, name.title];
const entitiesIn = (row, part) => all(`${part} .entity`, row).map((name) => name.dataset.entity);

const entities = new Map(all(".entity").map((name) => [name.dataset.entity, spellings(name)]));
const contents = new Map(
  rows.map((row) => {
    const text = all(".fact [title]:not(.flag), .fact .type", row).flatMap(spellings).join(" ");
    const about = entitiesIn(row, ".fact");
    return [row, { about, cited: entitiesIn(row, ".evidence"), words: wordsOf(text), text: unaccented(text) }];
  }),
);
// The entity whose name was clicked, as others may share its label.
let clicked = null;

function named(query, fold) {
  const wanted = fold(query);
  return [...entities.keys()].filter((entity) => entities.get(entity).some((name) => fold(name) === wanted));
}

// Ways to read the query, the strictest first, each with a note on what it shows.
function readings(query) {
  if (query === "") return [[() => true, ""]];
  const exact = clicked === null ? named(query, plain) : [clicked];
  const meant = exact.length ? exact : named(query, unaccented);
  const isMeant = (entity) => meant.includes(entity);
  if (meant.length) {
    return [
      [(row) => row.about.some(isMeant), ""],
      [(row) => row.cited.some(isMeant), `No row is about “${query}”. These have it in their evidence.`],
    ];
  }
  const words = wordsOf(query);
  const parts = unaccented(query).split(" ");
  return [
    [(row) => words.length > 0 && words.every((word) => row.words.includes(word)), ""],
    [(row) => parts.every((part) => row.text.includes(part)), `No name is “${query}”. These only contain it.`],
  ];
}

function filter() {
  const tried = readings(search.value.trim());
  const [matches, note] = tried.find(([test]) => [...contents.values()].some(test)) ?? tried[0];
  const found = new Set(rows.filter((row) => matches(contents.get(row))));
  const isOf = (option, item) => option.value === "" || item.dataset.relation === option.value;
  for (const item of all("[data-relation]")) {
    item.hidden = !isOf(menu, item) || (contents.has(item) && !found.has(item));
  }
  for (const option of menu.options) {
    option.textContent = `${option.dataset.label} (${[...found].filter((row) => isOf(option, row)).length})`;
  }
  for (const list of lists) {
    const [shown, total] = [all(".row:not([hidden])", list).length, all(".row", list).length];
    list.querySelector(".count").textContent = shown === total ? total : `${shown} of ${total}`;
    list.querySelector(".empty").hidden = shown > 0;
    Object.assign(list.querySelector(".matching"), { textContent: note, hidden: !note || !shown });
  }
}

// Stay in the list that was being read if it still has rows, and show it from its start.
function filterFromStart() {
  const isPast = (list) => list.getBoundingClientRect().top < innerHeight / 2;
  const reading = lists.findLast(isPast);
  const wasScrolled = bar.getBoundingClientRect().top <= 0;
  filter();
  const filled = [reading, ...lists].find((list) => list?.querySelector(".row:not([hidden])")) ?? lists[0];
  if (wasScrolled || filled !== lists[0]) filled.scrollIntoView();
}

search.addEventListener("input", () => {
  clicked = null;
  filterFromStart();
});
menu.addEventListener("change", filterFromStart);
document.addEventListener("click", (event) => {
  const name = event.target.closest(".entity");
  if (!name) return;
  event.preventDefault();
  [clicked, search.value, menu.value] = [name.dataset.entity, name.textContent, ""];
  filterFromStart();
});
// A browser may restore the fields when the page is opened again.
addEventListener("pageshow", filter);
// Headings and focused rows stop below the bar, however many lines it takes.
new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);
