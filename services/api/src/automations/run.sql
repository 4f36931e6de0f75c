SELECT r.id::text AS cursor, r.id AS "runId", automation_id AS "automationId", r.state, input AS input_json,
       r.created_at AS "createdAt", blocked_turn_id AS blocked_turn, nodes.*
FROM runs r, LATERAL (
    SELECT sum(charged) AS "chargedMicros",
           json_agg(json_build_object(
               'id', id, 'state', state, 'output_json', output, 'error', error, 'turnId', turn_id, 'chargedMicros', charged
           ) ORDER BY position) AS stored_nodes
    FROM run_nodes WHERE (account_id, run_id) = (r.account_id, r.id)
) nodes
WHERE (r.account_id, r.user_id) = ($1, $2)
