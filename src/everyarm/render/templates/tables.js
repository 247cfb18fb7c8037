"use strict";

// The number that a cell starts with. "<0.001" is a little less than 0.001, and ">9999" a little more.
function numberIn(text) {
  const found = /^([<>]?)([-+]?(?:∞|[\d.]+(?:e[-+]?\d+)?))(?![\w-])/.exec(text.trim());
  if (!found) return NaN;
  return parseFloat(found[2].replace("∞", "Infinity")) * (1 + { "<": -1e-9, ">": 1e-9, "": 0 }[found[1]]);
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const value = (row) => numberIn(text(row));
  // Cells without a number go last, whichever way the rest are sorted.
  const order = (a, b) =>
    isNaN(value(a)) - isNaN(value(b)) ||
    sign * (value(a) - value(b) || text(a).localeCompare(text(b), undefined, { numeric: true }));
  body.append(...[...body.rows].sort(order));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) {
      overflows.unobserve(target);
      continue;
    }
    const isWide = target.scrollWidth > target.clientWidth + 1;
    target.classList.toggle("overflows", isWide);
    target.previousElementSibling.hidden = !isWide;
    target.tabIndex = isWide ? 0 : -1;
  }
});

function enliven(part) {
  for (const heading of part.querySelectorAll("table:not(.matrix) thead th")) {
    const button = Object.assign(document.createElement("button"), { textContent: heading.textContent, title: "Sort" });
    button.addEventListener("click", () => sortBy(heading));
    heading.replaceChildren(button);
  }
  for (const table of part.querySelectorAll(".scroll")) overflows.observe(table);
}
