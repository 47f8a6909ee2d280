// Requests the transition for the current thresholds, with at most one request in flight.
// Responses therefore arrive in order, and a fast drag skips positions instead of queueing them.

import { RecordAggregator } from "./aggregation.js";
import { postRequest } from "./api.js";
import { getGroupKey, SIDES } from "./thresholds.js";

export class TraceClient {
  #summary;
  #aggregator;
  #thresholds;
  #onResponse;
  #isInFlight = false;
  #isDirty = false;
  #isClosed = false;

  /** `onResponse` receives the response, and whether it still matches `thresholds`. */
  constructor(summary, thresholds, onResponse) {
    this.#summary = summary;
    this.#aggregator = new RecordAggregator(summary);
    this.#thresholds = thresholds;
    this.#onResponse = onResponse;
  }

  async requestUpdate() {
    this.#isDirty = true;
    if (this.#isInFlight) return;
    this.#isInFlight = true;
    while (this.#isDirty && this.#thresholds.isValid && !this.#isClosed) {
      this.#isDirty = false;
      const response = await postRequest("move", this.#buildRequest());
      if (this.#thresholds.isValid && !this.#isClosed) this.#onResponse(response, !this.#isDirty);
    }
    this.#isInFlight = false;
  }

  /** Discard any pending response, because its dataset has been replaced. */
  close() {
    this.#isClosed = true;
  }

  #buildRequest() {
    const { request, score_type } = this.#summary;
    const thresholds = SIDES.map((side) => this.#thresholds.toRequestValue(side));
    const records = this.#aggregator.buildRecords((group) =>
      SIDES.map((side) => this.#thresholds.resolve(side, getGroupKey(group))));
    return { ...request, score_type, thresholds, records };
  }
}
