"use strict";

// Changing a page in place, so that the focus, the scroll and whatever is being typed all stay.

const typing = new WeakSet(); // fields that hold something that has not been sent

function isAlike(old, fresh) {
  return old.nodeName === fresh.nodeName && old.id === fresh.id && old.dataset?.key === fresh.dataset?.key;
}

function morphChildren(old, fresh, setsValues) {
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const named = wanted.id && [...old.children].find((child) => isAlike(child, wanted));
    while (named && next && next !== named) [next] = [next.nextSibling, next.remove()];
    if (next && isAlike(next, wanted)) {
      morph(next, wanted, setsValues);
      next = next.nextSibling;
    } else {
      old.insertBefore(wanted, next);
    }
  }
  while (next) [next] = [next.nextSibling, next.remove()];
}

function morphAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    const isUsersChoice = name === "open" && old.wasOpened;
    if (old.getAttribute(name) !== value && !isUsersChoice) old.setAttribute(name, value);
  }
  old.wasOpened = fresh.hasAttribute("open");
}

// A value is set only by an answer to the latest request, and only once its part of the page is up to date.
function morph(old, fresh, setsValues) {
  if (!old.tagName) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (fresh.dataset.key) return;
  const isField = old.matches("input, select") && old.type !== "file" && old.type !== "hidden";
  const [before, wanted] = [old, fresh].map(({ value, checked }) => ({ value, checked }));
  morphAttributes(old, fresh);
  morphChildren(old, fresh, setsValues && !fresh.classList.contains("stale"));
  if (isField) {
    const { value, checked } = setsValues && !typing.has(old) ? wanted : before;
    if (old.value !== value) old.value = value;
    if (old.type === "checkbox") old.checked = checked;
  }
}
