"use strict";
// The page reads without this script, which adds tips, search and the choice of close-up.

const tip = document.getElementById("tip");
function showTip(event) {
  const source = event.target.closest?.("[data-tip]");
  tip.hidden = !source;
  if (!source) return;
  tip.textContent = source.dataset.tip;
  tip.style.left = "0";
  const box = (source.querySelector(".reach") ?? source).getBoundingClientRect();
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const left = Math.max(8, Math.min(room, box.left + (box.width - tip.offsetWidth) / 2));
  const above = box.top - tip.offsetHeight - 6;
  tip.style.left = `${left + scrollX}px`;
  tip.style.top = `${(above < 0 ? box.bottom + 6 : above) + scrollY}px`;
}
addEventListener("pointerover", showTip);
addEventListener("focusin", showTip);
addEventListener("keydown", (event) => { if (event.key === "Escape") tip.hidden = true; });

const pick = document.getElementById("pick");
if (pick) {
  const choose = () => {
    for (const one of document.querySelectorAll(".configuration")) one.hidden = one.id !== pick.value;
  };
  pick.hidden = false;
  pick.addEventListener("change", choose);
  choose();
}

// NFKC lets a full-width digit or letter find its plain twin.
const fold = (text) => text.normalize("NFKC").toLowerCase();
const FIRST_PAGE = 8, NEXT_PAGE = 50;
for (const listing of document.querySelectorAll(".listing")) {
  const [input, kind, count, more] =
    ["input", "select", "output", "button"].map((tag) => listing.querySelector(tag));
  const entries = [...listing.querySelectorAll("article")];
  let texts, limit;
  const filter = (newLimit) => {
    limit = newLimit;
    const words = fold(input.value).split(/\s+/).filter(Boolean);
    if (words.length) {
      texts ??= entries.map((entry) =>
        fold([...entry.querySelectorAll("header, dd, p")].map((e) => e.textContent).join("\n")));
    }
    let found = 0;
    entries.forEach((entry, i) => {
      const matches = (!kind.value || entry.dataset.kind === kind.value)
        && words.every((word) => texts[i].includes(word));
      entry.hidden = !matches || ++found > limit;
    });
    count.value = found ? `Showing ${Math.min(found, limit)} of ${found}.` : "Nothing matches.";
    more.hidden = found <= limit;
  };
  if (entries.length < 3) continue;
  listing.querySelector(".search").hidden = false;
  kind.hidden = kind.options.length < 3;
  for (const control of [input, kind]) control.addEventListener("input", () => filter(FIRST_PAGE));
  more.addEventListener("click", () => filter(limit + NEXT_PAGE));
  filter(FIRST_PAGE);
}

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details.table:not([open])")];
  for (const table of folded) table.open = true;
});
addEventListener("afterprint", () => { for (const table of folded) table.open = false; });
