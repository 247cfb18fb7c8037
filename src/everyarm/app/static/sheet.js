"use strict";

// The table of the user's cells, which is worked like a spreadsheet.

const isCell = (element) => element.matches("#lines td > input");
const cellLines = () => [...document.querySelectorAll("#lines tr:not(.why)")].map((line) => [...line.querySelectorAll("td > input")]);

function placeOf(cell, lines) {
  const line = lines.findIndex((cells) => cells.includes(cell));
  return [line, lines[line].indexOf(cell)];
}

function sendCells(changes) {
  const { file, sheet } = document.getElementById("sheet").dataset;
  const cells = changes.map(([cell, now]) => {
    const inputs = document.getElementById(`cell-${cell}`)?.closest("tr").querySelectorAll("td > input");
    return { cell, now, line: inputs ? [...inputs].map((one) => one.dataset.was) : null };
  });
  send("correct_cells", { file: [file], sheet: [sheet], cells: [JSON.stringify(cells)] });
}

addEventListener("change", ({ target }) => {
  if (!isCell(target)) return;
  sendCells([[target.id.replace("cell-", ""), target.value]]);
  typing.delete(target);
  markTyping();
});

// The arrow keys pass through other roles on their way to the one that is wanted, so a role waits for Enter or Tab.
function settleRole({ type, key, target }) {
  if (!target.matches?.("#letters select")) return;
  if (type === "keydown" && !["Enter", "Tab"].includes(key)) return void (target.isBrowsed = true);
  if (target.isBrowsed && target.value && type !== "pointerdown") sendForm(target.form);
  target.isBrowsed = false;
}
for (const name of ["keydown", "blur", "pointerdown"]) document.addEventListener(name, settleRole, true);

addEventListener("keydown", (event) => {
  const cell = event.target;
  if (!isCell(cell) || event.isComposing) return;
  if (event.key === "Escape") {
    cell.value = cell.defaultValue;
    typing.delete(cell);
    return markTyping();
  }
  const moves = {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    Enter: [1, 0],
    ArrowLeft: cell.selectionStart === 0 && [0, -1],
    ArrowRight: cell.selectionEnd === cell.value.length && [0, 1],
    Tab: typing.has(cell) && [0, event.shiftKey ? -1 : 1], // or else it leaves the table
  };
  const lines = cellLines();
  const [[line, column], [down, across]] = [placeOf(cell, lines), moves[event.key] || [0, 0]];
  const next = lines[line + down]?.[column + across];
  if (!next || next === cell) return;
  event.preventDefault();
  next.focus();
  next.select();
});

// Several cells from a spreadsheet fill as many here.
addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain").replace(/\r?\n$/, "");
  if (!isCell(event.target) || !/[\t\n]/.test(text)) return;
  event.preventDefault();
  const [, letters, first] = /([A-Z]+)(\d+)/.exec(event.target.id);
  const left = [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1;
  const lettersOf = (column) => (column >= 26 ? lettersOf(Math.floor(column / 26) - 1) : "") + String.fromCharCode(65 + (column % 26));
  const changes = text.split(/\r?\n/).flatMap((row, down) =>
    row.split("\t").map((now, across) => [`${lettersOf(left + across)}${Number(first) + down}`, now]),
  );
  sendCells(changes);
});
