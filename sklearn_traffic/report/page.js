const headings = [...document.querySelectorAll("thead th")];
const body = document.querySelector("tbody");
const collator = new Intl.Collator(undefined, {numeric: true});
headings.forEach((heading, column) => heading.addEventListener("click", () => {
  // Names and dates start with the first, and sizes with the largest.
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : column === 0 || column === 3;
  const sign = ascending ? 1 : -1;
  const compare = (a, b) => {
    if (column === 0) return sign * collator.compare(a.textContent, b.textContent);
    const x = parseFloat(a.dataset.order), y = parseFloat(b.dataset.order);
    return isNaN(x) - isNaN(y) || sign * (x - y) || 0;
  };
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
  headings.forEach(other => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}));
