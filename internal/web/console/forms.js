// Dialogs, and the forms in them that edit the catalog.

import { copyOf, fill, find } from "../common/dom.js";
import { on } from "./panel.js";
import { api } from "./staff.js";

/** @typedef {{message: string, field?: string[] | null}} UserError */

class Refusal extends Error {
  /** @param {UserError[]} errors */
  constructor(errors) {
    super(errors.map((error) => error.message).join("\n"));
    this.fields = errors.flatMap((error) => error.field ?? []);
  }
}

/**
 * Runs a mutation whose payload is named `saved`, and throws its errors.
 * @param {string} mutation
 * @param {object} input
 */
export async function save(mutation, input) {
  const { errors } = (await api.request(mutation, { input })).saved;
  if (errors.length) throw new Refusal(errors);
}

/**
 * Opens a dialog. If its action fails, it stays open with the reason and all that was typed.
 * @param {string} title
 * @param {HTMLElement} body
 * @param {string} [verb] The button that runs the action.
 * @param {() => Promise<unknown>} [action]
 * @returns {Promise<boolean>} Whether the action was done.
 */
export function showDialog(title, body, verb, action) {
  const dialog = /** @type {HTMLDialogElement} */ (copyOf("#dialog"));
  const submit = find(".primary", dialog);
  find(".body", dialog).append(body);
  fill(dialog, { title, submit: verb ?? "", close: verb ? "Cancel" : "Close" });
  submit.hidden = !verb;
  on(dialog, "close", () => dialog.close());
  find("form", dialog).onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    try {
      await action?.();
      dialog.close("done");
    } catch (error) {
      find(".problem", dialog).textContent = /** @type {Error} */ (error).message;
      const faulty = error instanceof Refusal ? error.fields : [];
      for (const control of controlsOf(body)) control.ariaInvalid = String(faulty.includes(control.name));
      controlsOf(body).find((control) => faulty.includes(control.name))?.focus();
    }
    submit.ariaDisabled = null;
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}

/**
 * Pausing takes one click, since it is done in a hurry. Resuming asks first, so that a double click cannot undo a pause.
 * @param {string} name
 * @param {boolean} paused
 * @param {(paused: boolean) => Promise<void>} set
 * @returns {Promise<string | false>} What was done, in words.
 */
export async function togglePause(name, paused, set) {
  if (!paused) return set(true).then(() => `Paused ${name}.`);
  return (await showDialog(`Resume ${name}?`, copyOf("#resume"), "Resume", () => set(false))) && `Resumed ${name}.`;
}

/** @param {HTMLElement} body */
const controlsOf = (body) => Array.from(/** @type {NodeListOf<HTMLInputElement>} */ (body.querySelectorAll("[name]")));

/** @typedef {Record<string, string | number | null | undefined>} Values A form's values by name, with times in RFC 3339. */

/**
 * @param {HTMLInputElement} control
 * @param {Values[string]} value
 */
function write(control, value) {
  if (value && control.type === "datetime-local") {
    const time = new Date(value);
    value = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
  }
  control.value = String(value ?? "");
}

/** @param {HTMLInputElement} control */
function read({ type, value }) {
  if (value === "") return null;
  if (type === "datetime-local") return new Date(value).toISOString();
  return type === "number" ? Number(value) : value;
}

/**
 * Creates or edits a SKU or a campaign. An edit sends only what was changed, so it undoes nobody else's pause or restock.
 * @param {object} editor
 * @param {"sku" | "campaign"} editor.kind Names the template and the query.
 * @param {string} editor.title
 * @param {Values | null} editor.values Null to create one.
 * @param {(values: Values) => Record<string, unknown>} editor.toInput
 * @param {string} editor.mutation
 */
export function showEditor({ kind, title, values, toInput, mutation }) {
  const body = copyOf(`#${kind}-fields`);
  fill(body, { zone: `Times are in this browser's time zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}.` });
  for (const control of controlsOf(body)) {
    if (values && control.name in values) write(control, values[control.name]);
    if (control.name === "id") control.readOnly = values !== null;
    control.autofocus = control.name === (values ? "name" : "id");
  }
  const input = () => toInput(Object.fromEntries(controlsOf(body).map((control) => [control.name, read(control)])));
  const before = values ? input() : {};

  return showDialog(title, body, values ? "Save" : "Create", async () => {
    const after = input();
    // The mutation would overwrite it without a word.
    if (!values && (await api.request(`query($id: ID!) { found: ${kind}(id: $id) { id } }`, { id: after.id })).found) {
      throw new Refusal([{ message: "This id is taken.", field: ["id"] }]);
    }
    const changed = Object.entries(after).filter(([name, value]) => name === "id" || JSON.stringify(value) !== JSON.stringify(before[name]));
    await save(mutation, Object.fromEntries(changed));
  });
}
