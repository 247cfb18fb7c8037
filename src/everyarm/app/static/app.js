"use strict";

// The page keeps nothing but its place. It asks the server for each change, and shows what the server then says.

const narrow = matchMedia("(max-width: 36rem)");
const LIVE_TEXT = "[data-live] input:not([type]), #cells input";
let sent = 0;
let unseen = [];
let asked = null; // the place that was last sent
let lastAsking = null; // the name of what last asked for the focus

const root = () => document.getElementById("app");

function send(verb, fields = {}, source = "") {
  const { outcome = "", scenario = "", adjustment = "", every = "" } = root()?.dataset ?? {};
  const context = { outcome: [outcome], scenario: [scenario], adjustment: [adjustment], every: [every] };
  const request = { verb, source, fields: { ...context, ...fields }, fragment: location.hash };
  unseen.push({ ...request, number: ++sent, is_narrow: narrow.matches });
  document.body.classList.add("waiting");
  Shiny.setInputValue("requests", [...unseen], { priority: "event" });
}

function sendForm(form, submitter) {
  const data = new FormData(form, submitter);
  send(form.dataset.verb, Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name)])), form.id);
  for (const field of form.elements) typing.delete(field);
}

function reveal(element) {
  for (let outer = element; outer; outer = outer.parentElement) if (outer.tagName === "DETAILS") outer.open = true;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: element.id === "results" ? "start" : "center" });
}

// Results do not match a control that is being typed in, any more than one whose change is on its way.
function markTyping() {
  const field = document.activeElement;
  const isAhead = typing.has(field) && field.matches(LIVE_TEXT);
  document.body.classList.toggle("typing", isAhead && field.value !== field.defaultValue);
}

function show(html) {
  const screen = document.getElementById("screen");
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const { seen, fragment, page, title } = fresh.firstElementChild.dataset;
  const [isLatest, earlierPage] = [Number(seen) === sent, root()?.dataset.page];
  const around = [];
  for (let outer = document.activeElement; screen.contains(outer); outer = outer.parentElement) around.push(outer);

  unseen = unseen.filter((request) => request.number > seen);
  morphChildren(screen, fresh);
  for (const table of screen.querySelectorAll("[data-key]")) if (!table.isLive) table.isLive = !enliven(table);
  document.title = `${title} · everyarm`;
  if (isLatest) {
    document.body.classList.remove("waiting");
    resetFields();
    if (location.hash === asked) history.replaceState(null, "", fragment);
    asked = location.hash === fragment ? fragment : asked;
  }

  const asking = screen.querySelector("[data-takes-focus]");
  if (asking && asking.dataset.takesFocus !== lastAsking) reveal(asking);
  else if (around.length && !around[0].isConnected) refocus(around);
  else if (earlierPage && earlierPage !== page) scrollTo({ top: 0, behavior: "instant" });
  lastAsking = asking?.dataset.takesFocus;
  markTyping();
}

function refocus(around) {
  const kept = around.find((one) => one.isConnected);
  const near = kept.matches("#app, main")
    ? document.getElementById("title")
    : kept.querySelector("input:not([type=hidden]), select, button, a[href]");
  (document.getElementById(around[0].id) ?? near)?.focus({ preventScroll: kept.id !== "app" });
}

function go() {
  asked = location.hash;
  send("go");
}

async function upload(content, name, role = "") {
  const fields = { size: [content.size], role: [role] };
  if (content.size <= Number(document.getElementById("screen").dataset.limit)) {
    const answer = await fetch(`upload?name=${encodeURIComponent(name)}`, { method: "POST", body: content }).catch(() => null);
    if (answer?.ok) fields.upload = [await answer.text()];
  }
  send("upload", fields);
}

$(document).on("shiny:sessioninitialized", go);
$(document).on("shiny:disconnected", () => {
  document.body.classList.add("waiting");
  document.getElementById("gone").hidden = false;
  for (const id of ["screen", "status"]) document.getElementById(id).inert = true;
});
$(document).on("shiny:value", (event) => {
  event.preventDefault();
  if (event.name === "screen") return void (event.value && show(event.value.html));
  const fresh = Object.assign(document.createElement("template"), { innerHTML: event.value.html }).content;
  morphChildren(document.getElementById("status"), fresh);
});
addEventListener("hashchange", go);
narrow.addEventListener("change", go);

addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.id === "paste") {
    upload(new Blob([form.elements.pasted.value]), "pasted.txt");
    form.reset();
  } else if (!("live" in form.dataset)) {
    sendForm(form, event.submitter);
  }
});

addEventListener("input", ({ target }) => {
  if (target.type !== "file") for (const fields of [typing, touched]) fields.add(target);
  if (target.type === "range") sendForm(target.form);
  markTyping();
});

addEventListener("change", ({ target }) => {
  if (target.type !== "file") touched.add(target);
  if ("goes" in target.dataset) {
    typing.delete(target);
    location.hash = target.value;
  } else if (target.type === "file") {
    const [file] = target.files;
    if (file) upload(file, file.name, target.dataset.role).then(() => (target.value = ""));
  } else if (target.form && "live" in target.form.dataset && target.type !== "range" && !target.isBrowsed) {
    sendForm(target.form);
  }
  markTyping();
});

addEventListener("focusout", ({ target }) => {
  if (!document.hasFocus()) return; // the user is in another window, and will be back
  if (target.matches(LIVE_TEXT) && typing.delete(target)) target.value = target.defaultValue; // it was never sent
  document.body.classList.remove("typing");
});

addEventListener("focusin", ({ target }) => {
  const menu = target.id && document.querySelector(`[data-suggests="${CSS.escape(target.id)}"]`);
  if (menu) target.setAttribute("list", `${target.id}-${menu.selectedIndex}`);
});

addEventListener("click", (event) => {
  const link = event.target.closest("[data-field]");
  if (!link) return;
  event.preventDefault();
  const field = document.getElementById(link.dataset.field);
  if (field) reveal(field);
});

addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey) && ["z", "y"].includes(event.key.toLowerCase());
  if (!isShortcut || typing.has(event.target)) return;
  event.preventDefault();
  send(event.shiftKey || event.key.toLowerCase() === "y" ? "redo" : "undo");
});

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    const isOne = event.dataTransfer.items.length <= 1;
    const sign = document.getElementById("dropping");
    sign.textContent = isOne ? "Drop the file to bring it in" : "Drop one file at a time";
    sign.hidden = name !== "dragover";
    const [file] = name === "drop" && isOne ? event.dataTransfer.files : [];
    if (file) upload(file, file.name);
  });
}
