// Every view is a URL. Going to one fetches its page and swaps the main part in.

let latest = 0;
let timer;

export function say(text) {
  const message = document.getElementById("message");
  message.textContent = text;
  message.hidden = !text;
}

export async function go(url, { push = true, quiet = false } = {}) {
  const turn = ++latest;
  clearTimeout(timer);
  const asked = fetch(url, { headers: { "X-Bakeoff": "1" } });
  // The address changes at once, so that a second change builds on this one even if it is slow.
  if (push) history.pushState(null, "", url);
  // Dimming repaints the whole page, which would only delay an answer that is quick.
  const dimming = quiet ? undefined : setTimeout(() => document.body.setAttribute("aria-busy", "true"), 250);
  try {
    const text = await (await asked).text();
    if (turn !== latest) return;
    const view = new DOMParser().parseFromString(text, "text/html").getElementById("view");
    if (view) swap(view, quiet);
    if (!view || !quiet) say(view ? "" : text);
  } catch {
    say("The viewer does not answer. Start it again with `bakeoff view`.");
  } finally {
    clearTimeout(dimming);
  }
  if (turn === latest) document.body.removeAttribute("aria-busy");
}

export const refresh = (quiet = false) => go(location.href, { push: false, quiet });

export function change(changes) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  return go(url);
}

export async function send(url, body) {
  try {
    const response = await fetch(url, { method: "POST", body });
    if (response.ok) return response;
    say(await response.text());
  } catch {
    say("The viewer does not answer, so that was not stored.");
  }
  return null;
}

function swap(view, keepsTyping) {
  const old = document.getElementById("view");
  const twin = (element) => element?.id && view.querySelector(`#${CSS.escape(element.id)}`);
  const firstRow = (root) => root.querySelector("#cases tbody tr")?.id;
  const panes = firstRow(old) === firstRow(view) ? "#sidebar, #sheet" : "#sidebar";
  const scrolled = [...old.querySelectorAll(panes)].map((pane) => [twin(pane), pane.scrollTop, pane.scrollLeft]);
  for (const details of old.querySelectorAll("details[id]")) twin(details)?.toggleAttribute("open", details.open);
  const active = document.activeElement;
  const focused = twin(active);
  if (focused && keepsTyping && active.matches("input")) focused.value = active.value;
  old.replaceWith(view);
  settle();
  for (const [pane, top, left] of scrolled) pane?.scrollTo(left, top);
  if (focused) focused.focus({ preventScroll: true });
}

export function settle() {
  const explorer = document.querySelector("[data-lines]");
  explorer?.style.setProperty("--lines", explorer.dataset.lines);
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
  if (document.querySelector("[data-poll]")) timer = setTimeout(() => refresh(true), 1500);
  if (document.querySelector("[data-pending]")) timer = setTimeout(() => refresh(true));
  const form = document.querySelector("form[data-auto]");
  if (form) send(form.getAttribute("action"), new URLSearchParams(new FormData(form))).then((done) => done && refresh(true));
}
