const collator = new Intl.Collator(undefined, { numeric: true });

// Figures come first, then words, then blanks, whichever way the column is sorted.
const rank = (cell) => ("value" in cell.dataset ? 0 : cell.textContent ? 1 : 2);

function compare(a, b, direction) {
  const order = rank(a)
    ? collator.compare(a.textContent, b.textContent)
    : a.dataset.value - b.dataset.value;
  return rank(a) - rank(b) || direction * order;
}

for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => {
    const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const body = header.closest("table").tBodies[0];
    const cell = (row) => row.cells[header.cellIndex];
    body.append(...[...body.rows].sort((a, b) => compare(cell(a), cell(b), direction)));
  });
}
