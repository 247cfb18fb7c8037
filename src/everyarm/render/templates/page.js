"use strict";

function showReference(chosen) {
  selector.selectedIndex = chosen;
  for (const part of document.querySelectorAll(".switch")) {
    const offered = part.querySelector(`template[data-reference="${chosen}"]`);
    const current = part.querySelector(".current");
    current.replaceChildren((offered || part.querySelector("template")).content.cloneNode(true));
    part.querySelector(".lacking").hidden = Boolean(offered);
    enliven(current);
  }
}

// The first reference's blocks are on the page already, so that it can be read without this script.
for (const part of document.querySelectorAll(".switch")) {
  part.querySelector("template").content.append(...part.querySelector(".current").cloneNode(true).childNodes);
}
enliven(document);

// The choice is kept in the history, and not left to the browser, which restores a menu without the rows that it chose.
const selector = document.querySelector("select");
if (selector) {
  const remember = () => history.replaceState({ reference: selector.selectedIndex }, "");
  selector.addEventListener("change", () => {
    remember();
    showReference(selector.selectedIndex);
  });
  addEventListener("hashchange", remember);
  addEventListener("pageshow", () => showReference(selector.options[history.state?.reference]?.index ?? 0));
}
