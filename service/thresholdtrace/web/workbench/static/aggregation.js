// Aggregates the dataset summary's score counts into the few records that one trace needs.
//
// This module knows no selection rule and computes no rate. Scores share a record only if no
// current threshold can separate them, so the server gets the same counts as from the files.

const LABELS = [false, true, null];

export class RecordAggregator {
  #groups;
  #isGrouped;

  constructor({ score_counts, groups }) {
    this.#isGrouped = groups.length > 0;
    this.#groups = score_counts.map(({ counts, ...group }) => (
      { ...group, prefixSums: counts.map(computePrefixSums) }
    ));
  }

  /** `getThresholds` returns a group's thresholds. A null one is off, and separates no scores. */
  buildRecords(getThresholds) {
    const records = [];
    for (const { name, scores, prefixSums, unscored } of this.#groups) {
      const group = this.#isGrouped ? name : undefined;
      const addRecord = (score, repeats, labelIndex) => {
        if (repeats) records.push({ score, correct: LABELS[labelIndex], group, repeats });
      };
      let start = 0;
      for (const end of findSegmentEnds(scores, getThresholds({ name }))) {
        for (const [labelIndex, sums] of prefixSums.entries()) {
          addRecord(scores[start], sums[end] - sums[start], labelIndex);
        }
        start = end;
      }
      unscored.forEach((repeats, labelIndex) => addRecord(null, repeats, labelIndex));
    }
    return records;
  }
}

function computePrefixSums(counts) {
  const sums = new Float64Array(counts.length + 1);
  counts.forEach((count, index) => (sums[index + 1] = sums[index] + count));
  return sums;
}

function findSegmentEnds(scores, thresholds) {
  // The score on each side of a threshold gets its own segment. One may equal the threshold, and
  // with 32-bit scores the server may treat either as equal.
  const ends = thresholds
    .filter((threshold) => threshold !== null)
    .map((threshold) => bisectLeft(scores, threshold))
    .flatMap((index) => [index - 1, index, index + 1])
    .filter((index) => index > 0 && index < scores.length);
  return [...ends.sort((a, b) => a - b), scores.length];
}

function bisectLeft(scores, threshold) {
  let [low, high] = [0, scores.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (scores[middle] < threshold) low = middle + 1;
    else high = middle;
  }
  return low;
}
