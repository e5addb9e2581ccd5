// Verdicts: the buttons and keys, the marks that the browser keeps, and their download.
const download = document.getElementById("download");
const prefix = `pyg_dapath ${document.currentScript.dataset.graph} `;
// A fact goes by its line of CSV, so one that is listed twice has one verdict.
const lines = new Map(all(".verdict").map((buttons) => [buttons, JSON.parse(buttons.dataset.line)]));
const verdicts = new Map();
const buttonsOf = (row) => row.querySelector(":scope > .verdict");

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    document.getElementById("unsaved").hidden = false;
  }
}

const decided = () => [...verdicts].filter(([, verdict]) => verdict);

function showVerdicts() {
  for (const [buttons, line] of lines) {
    buttons.parentElement.dataset.verdict = verdicts.get(line) ?? "";
    for (const button of buttons.children) button.setAttribute("aria-pressed", button.value === verdicts.get(line));
  }
  const done = rows.filter((row) => row.dataset.verdict).length;
  document.getElementById("progress").textContent = `${done} of ${rows.length} decided`;
  bar.style.setProperty("--done", done / (rows.length || 1));
  download.disabled = decided().length === 0;
}

function restore() {
  withStorage((storage) => lines.forEach((line) => verdicts.set(line, storage.getItem(prefix + line))));
  showVerdicts();
}

// Each fact has a key of its own, so that two open tabs never undo each other's marks.
function decide(buttons, verdict) {
  const line = lines.get(buttons);
  verdicts.set(line, verdict);
  withStorage((storage) => (verdict ? storage.setItem(prefix + line, verdict) : storage.removeItem(prefix + line)));
  showVerdicts();
}

function move(row, step) {
  const shown = rows.filter((each) => !each.hidden);
  const isInView = (each) => each.getBoundingClientRect().top >= bar.getBoundingClientRect().bottom;
  const next = row ? shown[shown.indexOf(row) + step] : (shown.find(isInView) ?? shown.at(-1));
  next?.querySelector("summary").focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

for (const buttons of lines.keys()) {
  for (const button of buttons.children) {
    button.addEventListener("click", () => {
      button.focus();
      decide(buttons, verdicts.get(lines.get(buttons)) === button.value ? null : button.value);
    });
  }
}

const KEYS = { a: "accept", r: "reject", u: null };
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === search && event.key === "Enter") {
    event.preventDefault();
    return move(null, 1);
  }
  if (event.target.matches("input, select")) return;
  const [key, row] = [event.key.toLowerCase(), event.target.closest(".row")];
  if (key === "/") search.select();
  else if (key === "j" || key === "k") move(row, key === "j" ? 1 : -1);
  else if (row && key in KEYS && !event.repeat) {
    decide(event.target.closest(".verdict") ?? buttonsOf(row), KEYS[key]);
    if (KEYS[key]) move(row, 1);
  } else return;
  event.preventDefault();
});

download.addEventListener("click", () => {
  // Without the mark in front, Excel would not read it as UTF-8.
  const csv = ["\ufeffhead,relation,tail,verdict", ...decided().map((cells) => cells.join(",")), ""].join("\r\n");
  const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "decisions.csv" }).click();
});

addEventListener("storage", restore);
restore();
