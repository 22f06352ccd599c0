"use strict";

// Numbers sort by their exact values, and a cell that has none goes last either way.
function sortBy(heading) {
  const table = heading.closest("table");
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const order = (a, b) => {
    if (!heading.classList.contains("number")) {
      return direction * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    }
    const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
    return isNaN(x) - isNaN(y) || direction * (x - y) || 0;
  };
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((a, b) => order(a.cells[heading.cellIndex], b.cells[heading.cellIndex])));
}

function connectLegend(section) {
  const parts = section.querySelectorAll("[data-series]");
  const buttons = section.querySelectorAll(".legend [data-series]");
  const hidden = new Set();
  const show = (pointed) => {
    const lit = hidden.has(pointed) ? undefined : pointed;
    section.classList.toggle("focused", lit !== undefined);
    for (const part of parts) {
      part.classList.toggle("off", hidden.has(part.dataset.series));
      part.classList.toggle("lit", part.dataset.series === lit);
    }
    buttons.forEach((button) => button.setAttribute("aria-pressed", !hidden.has(button.dataset.series)));
  };
  for (const type of ["pointerover", "focusin"]) {
    section.addEventListener(type, (event) => show(event.target.closest("[data-series]:not(.band)")?.dataset.series));
  }
  for (const type of ["pointerleave", "focusout"]) {
    section.addEventListener(type, () => show());
  }
  for (const button of buttons) {
    const series = button.dataset.series;
    button.addEventListener("click", () => {
      if (!hidden.delete(series)) hidden.add(series);
      show();
    });
    button.addEventListener("dblclick", () => {
      buttons.forEach((other) => hidden.add(other.dataset.series));
      hidden.delete(series);
      show();
    });
  }
  section.querySelector(".show-all").addEventListener("click", () => {
    hidden.clear();
    show();
  });
}

document.querySelectorAll(".sortable th").forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
document.querySelectorAll("section.comparison").forEach(connectLegend);
