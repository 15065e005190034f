// Text reaches the page only through textContent, so nothing that a user wrote can become markup.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {T}
 */
export function find(selector, root = document) {
  const found = root.querySelector(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return /** @type {T} */ (found);
}

/** @param {string} selector Of a template. */
export function copyOf(selector) {
  const template = /** @type {HTMLTemplateElement} */ (find(selector));
  return /** @type {HTMLElement} */ (document.importNode(template.content, true).firstElementChild);
}

/**
 * Leaves equal text alone, so that a selection survives and a screen reader does not repeat itself.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Sets the text of the elements whose data-slot has these names.
 * @param {ParentNode} root
 * @param {Record<string, string>} texts
 */
export function fill(root, texts) {
  for (const [name, text] of Object.entries(texts)) setText(find(`[data-slot="${name}"]`, root), text);
}

/**
 * Gives a parent one child for each item. An item keeps its element, and so the keyboard's focus.
 * @template {{id: string}} T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {string} template
 * @param {(element: HTMLElement, item: T) => void} draw
 */
export function drawList(parent, items, template, draw) {
  const old = new Map(Array.from(/** @type {HTMLCollectionOf<HTMLElement>} */ (parent.children), (child) => [child.dataset.id, child]));
  for (const [id, element] of old) if (!items.some((item) => item.id === id)) element.remove();
  items.forEach((item, i) => {
    const element = old.get(item.id) ?? copyOf(template);
    element.dataset.id = item.id;
    draw(element, item);
    if (parent.children[i] !== element) parent.insertBefore(element, parent.children[i] ?? null);
  });
}

/**
 * Shows a status of the API, such as SOLD_OUT, in an element's badge.
 * @param {ParentNode} root
 * @param {string} status
 */
export function drawBadge(root, status) {
  fill(root, { status: status.charAt(0) + status.slice(1).toLowerCase().replaceAll("_", " ") });
  find(".badge", root).dataset.status = status;
}
