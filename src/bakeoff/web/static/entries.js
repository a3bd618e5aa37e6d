// What the reader has entered and not yet sent, which must outlive a page that arrives meanwhile.

const FIELDS = "#view :is(input:not([type=hidden], [type=file]), select, [data-on-enter])";

export function markUnsent(field) {
  field.dataset.unsent = "1";
}

export function forgetUnsent(fields = document.querySelectorAll("[data-unsent]")) {
  for (const field of fields) delete field.dataset.unsent;
}

// The fields that go on in the new page, each with its counterpart there, which `twinOf` finds.
// A form is kept whole or not at all: a title without the theme chosen for it would rename another.
export function fieldsToKeep(twinOf, everyForm) {
  const pairs = [...document.querySelectorAll(FIELDS)].map((field) => [field, twinOf(field)]);
  const formOf = ([field]) => field.form ?? field;
  const inUse = new Set(pairs.filter(([field]) => everyForm || field.dataset.unsent).map(formOf));
  const outdated = new Set(pairs.filter(hasLostItsChoice).map(formOf));
  return pairs
    .filter(([field, twin]) => twin?.name === field.name)
    .filter((pair) => (inUse.has(formOf(pair)) && !outdated.has(formOf(pair))) || holdsTheCaret(pair));
}

const hasLostItsChoice = ([field, twin]) => field.options && ![...(twin?.options ?? [])].some((each) => each.value === field.value);
const holdsTheCaret = ([field, twin]) => field === document.activeElement && field.value === twin.value && field.checked === twin.checked;

export function keep(field, twin) {
  if (field.options) {
    twin.value = field.value;
    if (field.dataset.unsent) markUnsent(twin);
  } else {
    // Only the field itself holds its caret, its selection and a half-typed number.
    twin.replaceWith(field);
  }
}
