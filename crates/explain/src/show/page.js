"use strict";

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const isNumber = heading.classList.contains("number");
    const before = heading.getAttribute("aria-sort");
    const descends = before ? before === "ascending" : isNumber;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");

    const body = heading.closest("table").tBodies[0];
    const texts = new Intl.Collator("en", { numeric: true });
    const order = (first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      return isNumber ? a.dataset.value - b.dataset.value : texts.compare(a.textContent, b.textContent);
    };
    for (const row of [...body.rows].sort((a, b) => (descends ? order(b, a) : order(a, b)))) body.append(row);
  });
}

const chooser = document.querySelector("#tensors select");
const rows = [...document.querySelectorAll("#tensors tbody tr")];
const figures = [...document.querySelectorAll("#tensors figure")];

function choose(index) {
  chooser.selectedIndex = index;
  const wanted = Number(chooser.options[index].dataset.figure);
  figures.forEach((figure, number) => (figure.hidden = number !== wanted));
  rows.forEach((row, number) => row.classList.toggle("chosen", number === index));
}

chooser.addEventListener("change", () => choose(chooser.selectedIndex));
rows.forEach((row, index) => row.addEventListener("click", () => choose(index)));
if (rows.length > 0) choose(chooser.selectedIndex);
