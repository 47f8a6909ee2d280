// The two thresholds, as typed text: `before` is the one in use, and `after` is the proposal.

export const SIDES = ["before", "after"];
export const DEFAULT_KEY = "default";

/** Used instead of a server response when the thresholds are invalid. */
export const INVALID_THRESHOLD_RESPONSE = {
  errors: [{ pointer: "#", detail: "A threshold needs a number with a decimal point, as in 0.8." }],
};

const DECIMAL_PATTERN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

/** Each side has a text for `DEFAULT_KEY` and for each group that overrides it. Emits `change`. */
export class Thresholds extends EventTarget {
  #texts = { before: new Map(), after: new Map() };
  /** False while the thresholds are the dataset's defaults. */
  isUserSet = false;

  getText(side, key) {
    return this.#texts[side].get(key) ?? "";
  }

  /** Return the keys of the groups that override the default. */
  getGroupKeys(side) {
    return [...this.#texts[side].keys()].filter((key) => key !== DEFAULT_KEY);
  }

  /** Return the effective threshold for `key`: a number, null for off, or NaN for invalid text. */
  resolve(side, key) {
    return parseThreshold(this.getText(side, key) || this.getText(side, DEFAULT_KEY));
  }

  /** Return a number or a threshold table. */
  toRequestValue(side) {
    const entries = this.#getEntries(side);
    const [[, threshold]] = entries;
    return entries.length === 1 && threshold !== null ? threshold : Object.fromEntries(entries);
  }

  get isValid() {
    return !this.#getAllValues().some(Number.isNaN);
  }

  /** Return whether all thresholds are below `min`, or all are above `max`. */
  isOutOfRange(min, max) {
    const numbers = this.#getAllValues().filter(Number.isFinite);
    return numbers.every((number) => number < min) || numbers.every((number) => number > max);
  }

  setText(side, key, text) {
    if (text === this.getText(side, key)) return;
    if (text.trim()) this.#texts[side].set(key, text);
    else this.#texts[side].delete(key);
    this.#emitChange(true);
  }

  /** Replace each side in `valuesBySide` with its number or threshold table. */
  setValues(valuesBySide, isUserSet = true) {
    for (const [side, value] of Object.entries(valuesBySide)) {
      const entries = value instanceof Object ? Object.entries(value) : [[DEFAULT_KEY, value]];
      this.#texts[side] = new Map(entries.map(([key, number]) => [key, String(number ?? "off")]));
    }
    this.#emitChange(isUserSet);
  }

  /** Remove the overrides of all groups that are not in `keys`. */
  retainGroups(keys) {
    for (const side of SIDES) {
      for (const key of this.getGroupKeys(side)) if (!keys.has(key)) this.#texts[side].delete(key);
    }
  }

  #getEntries(side) {
    return [DEFAULT_KEY, ...this.getGroupKeys(side)].map((key) => [key, this.resolve(side, key)]);
  }

  #getAllValues() {
    return SIDES.flatMap((side) => this.#getEntries(side).map(([, value]) => value));
  }

  #emitChange(isUserSet) {
    this.isUserSet = isUserSet;
    this.dispatchEvent(new Event("change"));
  }
}

/** The null group cannot have an entry in a threshold table, so it uses the default. */
export const getGroupKey = (group) => group.name ?? DEFAULT_KEY;

function parseThreshold(rawText) {
  const text = rawText.trim();
  if (text.toLowerCase() === "off") return null;
  return DECIMAL_PATTERN.test(text) && Number.isFinite(Number(text)) ? Number(text) : NaN;
}
