// What the reader has entered and not yet sent, which must outlive a page that arrives meanwhile.

export function markUnsent(field) {
  field.dataset.unsent = "1";
}

export function forgetUnsent(fields = document.querySelectorAll("[data-unsent]")) {
  for (const field of fields) delete field.dataset.unsent;
}

// The fields that go on in the new page, each with its counterpart there. `twinOf` finds that.
export function fieldsToKeep(twinOf) {
  return [...document.querySelectorAll("#view :is([data-unsent], input:focus):not([type=file])")]
    .map((field) => [field, twinOf(field)])
    .filter(([field, twin]) => twin?.name === field.name && (field.dataset.unsent || holdTheSame(field, twin)));
}

const holdTheSame = (field, twin) => field.value === twin.value && field.checked === twin.checked;

// Gives the field that now stands in the twin's place.
export function keep(field, twin) {
  if (!field.options) {
    // Only the field itself holds its caret, its selection and a half-typed number.
    twin.replaceWith(field);
    return field;
  }
  if ([...twin.options].some((each) => each.value === field.value)) {
    twin.value = field.value;
    markUnsent(twin);
  }
  return twin;
}
