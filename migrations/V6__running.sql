-- What a running turn's owner commits.

-- Stores a turn's next journal entries and their usage. It may also ask leave for the next paid action (`gate`),
-- or end the turn (`ending`). If a required gate stays shut, nothing at all is stored.
CREATE FUNCTION do_record(a accounts, p plans, c jsonb, audit bytea, content bytea) RETURNS applied LANGUAGE plpgsql AS $$
DECLARE
    gate jsonb := c->'gate'; ending jsonb := c->'ending';
    t turns; u users; r room; shut jsonb;
BEGIN
    SELECT * INTO t FROM turns WHERE (account_id, id) = (a.id, (c->>'turn')::uuid);
    IF t.attempt IS DISTINCT FROM (c->'attempt')::int THEN
        RETURN (a, ok('{"fenced": true}'));
    ELSIF t.commits > (c->'commits')::int THEN
        RETURN (a, ok(jsonb_build_object('held', t.held, 'shut', true, 'cancelled', t.cancel_requested)));
    ELSIF t.state <> 'running' THEN
        RETURN (a, ok('{"fenced": true}'));
    END IF;

    IF gate IS NOT NULL THEN
        u := active_user(a.id, t.user_id, (gate->>'api_key')::uuid);
        r := room_for(a, p, u, t.month, t.held, t.max_charge, jsonb_populate_record(NULL::need, gate));
        shut := CASE
            -- Work that is already done is paid for whatever has happened since.
            WHEN (gate->'partial')::boolean THEN NULL
            WHEN t.cancel_requested THEN refuse('invalid_state', 'the turn was cancelled')
            WHEN u.id IS NULL THEN refuse('unauthenticated', 'the credential that started this turn has been revoked')
            WHEN gate->>'permission' IS NOT NULL AND NOT u.permissions && ARRAY['*', gate->>'permission']
                THEN refuse('permission_denied', format('the user lacks the permission %s', gate->>'permission'))
            WHEN r.block IS NOT NULL THEN blocked(r.block)
        END;
        IF shut IS NOT NULL AND (gate->'required')::boolean THEN
            RETURN (a, shut);
        ELSIF shut IS NULL AND r.held > t.held THEN
            a := hold(a, t.user_id, t.month, r.held - t.held);
            t.held := r.held;
        END IF;
    END IF;

    t := write_journal(t, audit, content);
    FOR i IN 0 .. jsonb_array_length(c->'uses') - 1 LOOP
        t.charged := t.charged + record_use(a.id, t.user_id, t.id, c->'uses'->i);
    END LOOP;
    IF t.charged > t.held THEN
        RAISE EXCEPTION 'turn % would be charged past its hold', t.id;
    END IF;
    IF c ? 'files' THEN
        PERFORM keep_in_vault(a.id, t.user_id, ARRAY(SELECT jsonb_array_elements_text(c->'files')::uuid));
    END IF;
    IF c ? 'window_from' THEN
        UPDATE sessions SET window_from = (c->'window_from')::int WHERE (account_id, id) = (a.id, t.session_id);
    END IF;

    IF ending IS NULL THEN
        t := save_turn(t, t.state);
    ELSIF t.cancel_requested THEN -- the cancel was acknowledged, so it wins
        a := end_turn(a, t, 'cancelled', 'cancelled', NULL, c->>'output');
    ELSE
        a := end_turn(a, t, (ending->>'state')::turn_state, ending->>'reason', ending->'failure', c->>'output');
    END IF;
    RETURN (a, ok(jsonb_build_object('held', t.held, 'shut', shut IS NOT NULL, 'cancelled', t.cancel_requested)));
END $$;

-- Takes over a running turn. Raising the attempt fences the old owner and its token.
CREATE FUNCTION do_adopt(a accounts, c jsonb, audit bytea, content bytea) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE t turns; me uuid := c->>'owner';
BEGIN
    SELECT * INTO t FROM turns WHERE (account_id, id) = (a.id, (c->>'turn')::uuid);
    IF t.state = 'running' AND t.attempt = (c->'attempt')::int
        AND (t.owner = me OR NOT EXISTS (SELECT FROM live_replicas WHERE id = t.owner)) THEN
        t.owner := me; t.attempt := t.attempt + 1; t.claim := c->>'claim';
        t := save_turn(write_journal(t, audit, content), t.state);
    ELSIF t.state <> 'running' OR t.claim <> (c->>'claim')::uuid THEN
        RETURN refuse('invalid_state', 'the turn has another owner');
    END IF;
    RETURN ok(
        started(
            a, (SELECT users FROM users WHERE (account_id, id) = (a.id, t.user_id)), t,
            (SELECT window_from FROM sessions WHERE (account_id, id) = (a.id, t.session_id)), t.number)
        || jsonb_build_object('resumed', jsonb_build_object(
            'terms', t.terms, 'agent', t.agent, 'attempt', t.attempt, 'commits', t.commits, 'charged', t.charged,
            'cancelled', t.cancel_requested, 'seconds_left', greatest(extract(epoch FROM t.expires_at - clock()), 0))));
END $$;
