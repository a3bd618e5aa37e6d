import { change, refresh, say, send } from "./navigation.js";

let posting = false;

async function post(form, button) {
  // A second key press must not label a pair that has not been seen yet.
  if (posting || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  posting = true;
  document.body.setAttribute("aria-busy", "true");
  if (await send(form.getAttribute("action"), new URLSearchParams(new FormData(form, button)))) await refresh();
  document.body.removeAttribute("aria-busy");
  posting = false;
  if (form.matches(".choices")) scrollTo(0, 0);
}

function saveFunction(form, button) {
  const { title, pattern, kind, remove } = Object.fromEntries(new FormData(form, button));
  const name = title.trim() || pattern;
  const changes = {};
  if (form.dataset.name) {
    changes[`fn.${form.dataset.name}`] = form.dataset.preloaded ? "off" : "";
    for (const side of ["", ":a", ":b", ":a-b"]) changes[`f.fn:${form.dataset.name}${side}`] = "";
  }
  change(remove ? { ...changes, fn: "" } : { ...changes, [`fn.${name}`]: `${kind}:${pattern}`, fn: name });
}

export function submit(event) {
  const form = event.target;
  if (form.method === "post") post(form, event.submitter);
  else if ("function" in form.dataset) saveFunction(form, event.submitter);
  else if ("search" in form.dataset) change({ [`q.${form.elements.column.value}`]: form.elements.pattern.value, page: "" });
  else return;
  event.preventDefault();
}

export async function upload(name, file, query = "") {
  say(`Importing ${name}…`);
  const response = await send(`/import?${new URLSearchParams({ name })}`, file);
  if (response) location.replace((await response.json()).url + (query && `?${query}`));
}

// The browser fetches a results URL itself. The server never does.
export async function fetchResults({ fetch: address, rest }) {
  try {
    const response = await fetch(address, { credentials: "omit" });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    await upload(address, await response.blob(), rest);
  } catch (error) {
    say(`${address} could not be fetched (${error.message}). Its host must allow CORS. Or download it, and upload it here.`);
  }
}
