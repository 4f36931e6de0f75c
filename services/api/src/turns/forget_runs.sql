-- Deletes the runs that ended more than $1 seconds ago. Their turns and charges stay.
WITH forgotten AS (
    DELETE FROM runs
    WHERE (account_id, id) IN (
        SELECT account_id, id FROM runs
        WHERE state IN ('completed', 'cancelled', 'failed') AND updated_at < clock() - make_interval(secs => $1)
        FOR UPDATE SKIP LOCKED
    )
    RETURNING account_id, id
)
DELETE FROM run_nodes n USING forgotten f WHERE (n.account_id, n.run_id) = (f.account_id, f.id)
