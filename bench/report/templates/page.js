"use strict";
// The page reads without this script, which adds tips, sorting, filters and the choice of close-up.
// It holds no text for the reader: messages come from the page, in the page's language.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const fill = (message, values) => message.replace(/\{(\w+)\}/g, (_, name) => values[name]);

// Tips

const tip = document.getElementById("tip");

function showTip(text, source) {
  tip.hidden = false;
  tip.textContent = text;
  tip.style.left = "0";
  const box = source.getBoundingClientRect();
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const left = Math.max(8, Math.min(room, box.left + (box.width - tip.offsetWidth) / 2));
  const above = box.top - tip.offsetHeight - 6;
  tip.style.left = `${left + scrollX}px`;
  tip.style.top = `${(above < 0 ? box.bottom + 6 : above) + scrollY}px`;
}

for (const type of ["pointerover", "focusin"]) {
  addEventListener(type, ({ target }) => {
    const source = target.closest?.("[data-tip]");
    if (source) showTip(source.dataset.tip, source);
    else if (!target.closest?.(".plot")) tip.hidden = true;
  });
}
addEventListener("keydown", ({ key }) => { if (key === "Escape") tip.hidden = true; });

// Charts. A stop is a place across the plot, in percent, and the values there.

for (const plot of all(".plot")) {
  const stops = JSON.parse(plot.dataset.stops);
  const cursor = plot.querySelector(".cursor");
  let current = 0;
  const show = (index) => {
    current = Math.max(0, Math.min(stops.length - 1, index));
    const [place, text] = stops[current];
    cursor.hidden = false;
    cursor.style.left = `${place}%`;
    showTip(text, cursor);
  };
  const point = ({ clientX }) => {
    const box = plot.getBoundingClientRect();
    const distances = stops.map(([place]) => Math.abs(box.left + box.width * place / 100 - clientX));
    show(distances.indexOf(Math.min(...distances)));
  };
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerdown", point);
  plot.addEventListener("focus", () => show(current));
  plot.addEventListener("keydown", (event) => {
    const moves = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: stops.length };
    if (!(event.key in moves)) return;
    event.preventDefault();
    show(moves[event.key]);
  });
  for (const type of ["pointerleave", "blur"]) plot.addEventListener(type, () => { cursor.hidden = true; });
}

for (const key of all(".legend li")) {
  const single = (on) => {
    for (const series of all("[data-series]", key.closest("figure"))) {
      series.classList.toggle("faded", on && series.dataset.series !== key.textContent);
    }
  };
  for (const type of ["pointerenter", "focus"]) key.addEventListener(type, () => single(true));
  for (const type of ["pointerleave", "blur"]) key.addEventListener(type, () => single(false));
}

// Tables

const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });

function sortRows(heading) {
  const table = heading.closest("table");
  const ascending = heading.ariaSort !== "ascending";
  for (const other of all("th", table)) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
  const rows = [...table.tBodies[0].rows].map((row) => {
    const text = row.cells[heading.cellIndex].firstChild.firstChild?.textContent ?? "";
    const number = parseFloat(text.replace(/[,<≤≥\s]/g, ""));
    return { row, text, number, missing: text === "-" || text === "" };
  });
  const numeric = rows.every(({ number, missing }) => missing || !Number.isNaN(number))
    && !rows.some(({ text }) => /\d[-:]\d/.test(text));
  const order = (a, b) => (numeric ? a.number - b.number : collator.compare(a.text, b.text));
  rows.sort((a, b) => a.missing - b.missing || (ascending ? order(a, b) : order(b, a)) || 0);
  table.tBodies[0].append(...rows.map(({ row }) => row));
}

for (const button of all("button.sort")) {
  button.hidden = false;
  button.parentElement.addEventListener("click", () => sortRows(button.parentElement));
}

const markCut = (box) => box.classList.toggle("cut", box.scrollWidth > box.clientWidth + 1);
const sizes = new ResizeObserver((changes) => changes.forEach(({ target }) => markCut(target)));
for (const box of all(".scroll")) sizes.observe(box);

// The close-up. `pageshow` also comes after Back, when a browser may have restored the picker.

const pick = document.getElementById("pick");
if (pick) {
  const choose = () => {
    for (const view of all(".configuration")) view.hidden = view.id !== pick.value;
  };
  pick.hidden = false;
  pick.addEventListener("change", choose);
  addEventListener("pageshow", choose);
  choose();
}

// Lists of replies

const FIRST_PAGE = 8, NEXT_PAGE = 50;
const SEARCHED = "h4, dd, .tag, .note";

// NFKC lets a full-width digit or letter find its plain twin. Folding each character alone lets
// a match be traced back to the characters that it came from.
const foldEach = (text) => [...text].map((character) => character.normalize("NFKC").toLowerCase());
const fold = (text) => foldEach(text).join("");

function highlight(element, words) {
  const characters = [...element.textContent];
  const folded = foldEach(element.textContent);
  const origins = folded.flatMap((piece, index) => Array(piece.length).fill(index));
  const text = folded.join("");
  const marked = new Set();
  for (const word of words) {
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + word.length)) {
      for (const index of origins.slice(at, at + word.length)) marked.add(index);
    }
  }
  element.replaceChildren();
  characters.forEach((character, index) => {
    if (marked.has(index) && !marked.has(index - 1)) element.append(document.createElement("mark"));
    (marked.has(index) ? element.lastChild : element).append(character);
  });
  element.normalize();
  const passages = element.closest("details:not(.topic)");
  if (marked.size && passages) passages.open = true;
}

function setUpListing(listing) {
  const form = listing.querySelector("form");
  const input = form.querySelector("input");
  const selects = all("select", form);
  const [note, output, more] = [".filter", "output", ".show-more"].map((s) => listing.querySelector(s));
  const entries = all("article", listing).map((article) => ({
    article,
    facets: JSON.parse(article.dataset.facets),
    counts: JSON.parse(article.dataset.counts),
    highlighted: "",
  }));
  let limit = FIRST_PAGE;

  const replies = (entry) => {
    const configuration = form.elements.configuration?.value;
    if (configuration) return entry.counts[configuration] ?? 0;
    return Object.values(entry.counts).reduce((sum, count) => sum + count, 0);
  };
  const holds = (entry, word) => {
    entry.text ??= fold(all(SEARCHED, entry.article).map((part) => part.textContent).join("\n"));
    return entry.text.includes(word);
  };

  // On paper there is no button for more, so every match is shown.
  function update(most = limit) {
    const words = fold(input.value).split(/\s+/).filter(Boolean);
    const active = selects.filter((select) => select.value);
    const found = entries.filter((entry) => replies(entry) > 0
      && active.every(({ name, value }) => name === "configuration" || entry.facets[name] === value)
      && words.every((word) => holds(entry, word)));
    const shown = new Set(found.slice(0, most));
    for (const entry of entries) {
      entry.article.hidden = !shown.has(entry);
      if (shown.has(entry) && entry.highlighted !== words.join(" ")) {
        entry.highlighted = words.join(" ");
        for (const part of all(SEARCHED, entry.article)) highlight(part, words);
      }
    }
    for (const select of selects) select.hidden = select.length < 3 && !select.value;
    const filters = active.map((select) => select.selectedOptions[0].text);
    if (words.length) filters.push(`“${input.value.trim()}”`);
    note.textContent = filters.length ? fill(note.dataset.text, { filters: filters.join(" · ") }) : "";
    const total = found.reduce((sum, entry) => sum + replies(entry), 0).toLocaleString("en");
    const counts = { shown: shown.size, found: found.length, replies: total };
    output.value = found.length ? fill(output.dataset.text, counts) : output.dataset.none;
    more.hidden = found.length <= most;
  }

  function filter(values) {
    input.value = "";
    for (const select of selects) select.value = values[select.name] ?? "";
    update(limit = FIRST_PAGE);
  }

  form.hidden = false;
  form.addEventListener("input", () => update(limit = FIRST_PAGE));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => filter({}));
  more.addEventListener("click", () => update(limit += NEXT_PAGE));
  for (const link of all(`a[data-filter][href="#${listing.id}"]`)) {
    link.addEventListener("click", () => filter(JSON.parse(link.dataset.filter)));
  }
  addEventListener("pageshow", () => update());
  addEventListener("beforeprint", () => update(Infinity));
  addEventListener("afterprint", () => update());
  update();
}
all(".listing").forEach(setUpListing);

let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = all("details.table:not([open]), details.topic:not([open])")
    .filter((part) => !part.closest(".configuration")); // its lists of every metric fill pages
  for (const part of unfolded) part.open = true;
});
addEventListener("afterprint", () => { for (const part of unfolded) part.open = false; });
