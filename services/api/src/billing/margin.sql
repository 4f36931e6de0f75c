-- $1 to $4 say whether to group by day, account, model and tool.
SELECT CASE WHEN $1 THEN day END AS day,
       CASE WHEN $2 THEN account_id END AS "accountId",
       CASE WHEN $2 THEN a.name END AS "accountName",
       CASE WHEN $3 AND kind = 'model' THEN d.name END AS model,
       CASE WHEN $4 AND kind <> 'model' THEN d.name END AS tool,
       sum(charged) AS "revenueMicros", sum(cost) AS "costMicros", sum(absorbed) AS "absorbedMicros",
       sum(charged - cost) AS "marginMicros", sum(customer_key_cost) AS "customerKeyCostMicros"
FROM daily_totals d JOIN accounts a ON a.id = d.account_id
WHERE day >= coalesce($5, this_month()) AND day <= coalesce($6, 'infinity') AND ($7 IS NULL OR account_id = $7)
GROUP BY 1, 2, 3, 4, 5
ORDER BY 1, 3, 2, 4, 5
LIMIT $8
