-- The journal of turns $3 to $4, or as many of them as start within the first $5 bytes.
WITH sizes AS (
    SELECT number, sum(sum(length(content))) OVER (ORDER BY number) - sum(length(content)) AS bytes_before
    FROM journal WHERE (account_id, session_id) = ($1, $2) AND number BETWEEN $3 AND $4
    GROUP BY number
)
SELECT max(number), string_agg(content, '' ORDER BY number, position)
FROM journal
WHERE (account_id, session_id) = ($1, $2) AND number BETWEEN $3 AND (SELECT max(number) FROM sizes WHERE bytes_before < $5)
