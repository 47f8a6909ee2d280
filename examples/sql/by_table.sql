-- A few rows for each segment that give exact counts under one table of thresholds and its
-- baseline, and under no others. Reads answers(score, correct, segment); see docs/scale.md.
WITH entries (segment, in_use, proposed) AS (
    -- One row for each segment that either table names. One that is off may have any number.
    VALUES ('de', 0.8e0, 0.9e0), ('tr', 0.9e0, 0.6e0)
),
scored AS (
    SELECT CASE WHEN NOT ISNAN(CAST(score AS DOUBLE)) THEN CAST(score AS DOUBLE) END AS score,
        correct, answers.segment,
        -- The two defaults.
        COALESCE(in_use, 0.8e0) AS in_use, COALESCE(proposed, 0.8e0) AS proposed
    FROM answers LEFT JOIN entries ON answers.segment = entries.segment
),
counted AS (
    SELECT SIGN(score - in_use) + SIGN(score - proposed) AS bucket, correct, segment,
        COUNT(*) AS repeats, MIN(score) AS lowest
    FROM scored
    GROUP BY bucket, correct, segment
)
SELECT MIN(lowest) OVER (PARTITION BY segment, bucket) AS score, correct, segment, repeats
FROM counted
ORDER BY score NULLS LAST, correct NULLS LAST, segment NULLS LAST
