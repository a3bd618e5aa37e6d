// Putting a new page's main part in place of the old one's, without losing the reader's place.

// Asking every cell how far it is scrolled would lay the page out again.
const scrolled = new Set();
document.addEventListener("scroll", ({ target }) => target !== document && scrolled.add(target), true);

// The element of the new page that has the same id, or the same place under the nearest id.
function twinOf(element, page) {
  if (!element?.isConnected || element === document.body) return null;
  if (element.id) return page.getElementById(element.id);
  const twin = twinOf(element.parentElement, page)?.children[[...element.parentElement.children].indexOf(element)];
  return twin?.tagName === element.tagName ? twin : null;
}

function keepEntries(page) {
  for (const field of document.querySelectorAll("#view :is(input, select)")) {
    const twin = twinOf(field, page);
    if (!twin || field.type === "hidden" || field.type === "file" || twin.name !== field.name) continue;
    if (field.type === "checkbox") twin.checked = field.checked;
    else if (field.matches("input") || [...twin.options].some((each) => each.value === field.value)) twin.value = field.value;
  }
}

// `quiet` is a change that the reader did not ask for.
export function swap(page, quiet) {
  const view = page.getElementById("view");
  const firstRow = (root) => root.querySelector("#cases tbody tr")?.id;
  const keepsRows = quiet || firstRow(document) === firstRow(page);
  const places = [...scrolled]
    .filter((pane) => keepsRows || pane.id !== "sheet")
    .map((pane) => [twinOf(pane, page), pane.scrollTop, pane.scrollLeft]);
  scrolled.clear();
  for (const details of document.querySelectorAll("#view details[id]")) {
    if (quiet || details.open || !details.matches(".fold, #skipped")) twinOf(details, page)?.toggleAttribute("open", details.open);
  }
  if (quiet) keepEntries(page);
  const active = document.activeElement;
  const focused = active.id || quiet ? twinOf(active, page) : null;
  if (focused && active.dataset.unsent) [focused.value, focused.dataset.unsent] = [active.value, "1"];
  const caret = (quiet || active.dataset.unsent) && active.selectionStart != null && [active.selectionStart, active.selectionEnd];
  const before = document.querySelector("#panel .contents")?.id;

  document.getElementById("view").replaceWith(view);
  document.getElementById("tabs")?.replaceWith(page.getElementById("tabs") ?? "");

  for (const [pane, top, left] of places) pane?.scrollTo(left, top);
  const contents = document.querySelector("#panel .contents");
  if (contents && contents.id !== before) return focusPanel();
  if (before && !contents) return document.getElementById(before.replace("contents", "case"))?.focus();
  focused?.focus({ preventScroll: true });
  if (caret) focused?.setSelectionRange(...caret);
}

export function focusPanel() {
  document.querySelector("#cases tr[aria-current]")?.scrollIntoView({ block: "nearest" });
  document.querySelector("#panel .contents")?.focus({ preventScroll: true });
}
