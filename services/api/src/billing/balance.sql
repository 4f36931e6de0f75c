SELECT allowance + credit AS "balanceMicros", now_held AS "heldMicros",
       allowance + credit + line - now_held AS "availableMicros",
       allowance AS "allowanceMicros", line AS "creditLineMicros", spent AS "spentMicros",
       spending_limit AS "spendingLimitMicros", plan
FROM accounts a,
     -- Last month's holds count only as far as last month's allowance does not cover them.
     LATERAL (SELECT held + greatest(last_held - last_allowance, 0) AS now_held, open_credit_line(a, plan_of(a)) AS line) derived
WHERE id = $1
