"use strict";

// Changing a page in place, so that the focus, the scroll and whatever is being typed all stay.

const typing = new WeakSet(); // fields that hold something that has not been sent
const touched = new Set(); // fields that the user has changed, which no longer follow their attributes by themselves

// A form that is now `of` something else starts afresh, and so does a table or figure with another `key`.
function isAlike(old, fresh) {
  const isOfTheSame = ["key", "of"].every((name) => old.dataset?.[name] === fresh.dataset?.[name]);
  return old.nodeName === fresh.nodeName && old.id === fresh.id && isOfTheSame;
}

function morphChildren(old, fresh) {
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const named = wanted.id && document.getElementById(wanted.id);
    while (named?.parentNode === old && next && next !== named) [next] = [next.nextSibling, next.remove()];
    if (next && isAlike(next, wanted)) {
      morph(next, wanted);
      next = next.nextSibling;
    } else {
      old.insertBefore(wanted, next);
    }
  }
  while (next) [next] = [next.nextSibling, next.remove()];
}

// What is folded is the user's choice, until a message appears inside it.
function morphAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function morph(old, fresh) {
  if (fresh.dataset?.key || old.isEqualNode(fresh)) return;
  if (!old.tagName) return void (old.nodeValue = fresh.nodeValue);
  if (fresh.hasAttribute("data-has-messages") && !old.hasAttribute("data-has-messages")) old.open = true;
  morphAttributes(old, fresh);
  morphChildren(old, fresh);
}

// To what the server has, once their part of the page is up to date.
function resetFields() {
  for (const field of touched) {
    if (!field.isConnected) touched.delete(field);
    else if (typing.has(field) || field.closest(".stale")) continue;
    else if (field.options) field.selectedIndex = Math.max([...field.options].findIndex((one) => one.defaultSelected), 0);
    else if (field.type === "checkbox") field.checked = field.defaultChecked;
    else if (field.value !== field.defaultValue) field.value = field.defaultValue;
  }
}
