// Every view is a URL. Going to one fetches its page and swaps the main part in.
import { forgetUnsent } from "./entries.js";
import { endOfClick, swap } from "./swap.js";

const POLL_MILLISECONDS = 1500;
const HEADERS = { "X-Bakeoff": "1" };

let latest = 0;
let timer;
let shownText;
let shownQuery = location.search;
let isCutOff = false;

export function say(text) {
  const message = document.getElementById("message");
  message.textContent = text;
  message.hidden = !text;
}

export const said = () => document.getElementById("message").textContent;

async function go(url, { push = true, quiet = false } = {}) {
  const turn = ++latest;
  clearTimeout(timer);
  const asked = fetch(url, { headers: HEADERS });
  if (push) {
    // The address changes at once, so that a second change builds on this one even if it is slow.
    history.pushState(null, "", url);
    forgetUnsent();
  }
  // Dimming repaints the whole page, which would only delay an answer that is quick.
  const dimming = quiet ? undefined : setTimeout(() => turn === latest && document.body.setAttribute("aria-busy", "true"), 250);
  try {
    const response = await asked;
    const text = await response.text();
    await endOfClick();
    if (turn !== latest) return;
    if (response.redirected) history.replaceState(null, "", response.url);
    show(text, quiet);
  } catch {
    if (turn === latest) lose("The viewer does not answer. Start it again with `bakeoff view`, and this page goes on.");
  } finally {
    clearTimeout(dimming);
  }
  if (turn === latest) document.body.removeAttribute("aria-busy");
}

function show(text, quiet) {
  // A poll that brings nothing new, or would take away a selection, leaves the page alone.
  const hasSelection = String(getSelection()) && !document.activeElement.matches("input");
  if (quiet && !isCutOff && (text === shownText || hasSelection)) return refreshLater();
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!page.getElementById("view")) return lose(text);
  if (!quiet || isCutOff) say("");
  [shownText, shownQuery, isCutOff] = [text, location.search, false];
  swap(page, quiet);
  settle();
}

function lose(reason) {
  isCutOff = true;
  say(reason);
  refreshLater();
}

function refreshLater() {
  timer = setTimeout(() => refresh(true), POLL_MILLISECONDS);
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

// A link was written for the page that is shown, and must not undo a change that is still on its way.
export function follow(query) {
  const [from, to] = [new URLSearchParams(shownQuery), new URLSearchParams(query)];
  const changed = [...from.keys(), ...to.keys()].filter((name) => from.get(name) !== to.get(name));
  // A link to the shown page itself takes that change back.
  if (location.search === shownQuery || !changed.length) return go(query);
  return change(Object.fromEntries(changed.map((name) => [name, to.get(name) ?? ""])));
}

export async function send(url, body) {
  try {
    const response = await fetch(url, { method: "POST", body, headers: HEADERS });
    if (response.ok) return response;
    say(await response.text());
  } catch {
    say("The viewer does not answer, so that was not stored.");
  }
  return null;
}

export function settle() {
  const explorer = document.querySelector("[data-lines]");
  explorer?.style.setProperty("--lines", explorer.dataset.lines);
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
  if (document.querySelector("[data-pending]")) timer = setTimeout(() => refresh(true));
  else if (document.querySelector("[data-poll]")) refreshLater();
  const form = document.querySelector("form[data-auto]");
  if (form) send(form.getAttribute("action"), new URLSearchParams(new FormData(form))).then((done) => done && refresh(true));
}
