const search = document.getElementById("search");
const relation = document.getElementById("relation");
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

// Each suggestion can be found by its labels and by the graph's own names, which are the tooltips.
const texts = new Map(
  [...document.querySelectorAll(".suggestion")].map((row) => {
    const names = [...row.querySelectorAll("summary [title]")];
    return [row, fold(names.map((name) => `${name.textContent} ${name.title}`).join(" "))];
  }),
);

function filter() {
  const words = fold(search.value).split(/\s+/);
  for (const row of document.querySelectorAll("[data-relation]")) {
    const isOtherRelation = relation.value !== "" && row.dataset.relation !== relation.value;
    row.hidden = isOtherRelation || (texts.has(row) && !words.every((word) => texts.get(row).includes(word)));
  }
  const shown = [...texts.keys()].filter((row) => !row.hidden).length;
  document.getElementById("count").textContent = shown === texts.size ? shown : `${shown} of ${texts.size}`;
  document.getElementById("none").hidden = shown > 0;
}

search.addEventListener("input", () => {
  filter();
  const section = document.getElementById("suggestions");
  if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
});
relation.addEventListener("change", filter);
// A browser may restore the fields when the page is opened again.
addEventListener("pageshow", filter);
