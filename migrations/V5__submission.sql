-- The first of a turn's two commits: reserve and start.

-- All three ways to submit. CreateTurn has no message_hash, and CommitMessage no fingerprint.
CREATE TYPE submission AS (
    turn          uuid,
    turn_is_given boolean,
    "user"        uuid,
    api_key       uuid,
    key           text,
    key_id        uuid,
    fingerprint   uuid,
    session       uuid,
    agent         text,
    max_charge    bigint,
    seconds       float8,  -- the submit window or, with a message, the run deadline
    open_limit    int,
    running_limit int,
    patient       boolean, -- if other holds are in the way, change nothing: the caller will ask again

    -- The first model call at list price. The history adds history_rate for each million of its bytes.
    model         text,
    minimum       bigint,
    wanted        bigint,
    history_rate  bigint,
    history_room  bigint,

    message_hash  uuid,
    title         text,
    files         uuid[],
    terms         jsonb,
    owner         uuid,
    claim         uuid,
    run           uuid,
    node          text,
    try           int
);

-- What a turn's owner needs to run it. With history_to, apply_batch adds the journal up to that turn.
CREATE FUNCTION started(a accounts, u users, t turns, window_from int, history_to int) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE facts jsonb := jsonb_build_object(
    'turn', t.id, 'session', t.session_id, 'held', t.held, 'price_percent', t.price_percent, 'window_from', window_from,
    'permissions', u.permissions, 'account_external_id', a.external_id, 'user_external_id', u.external_id);
BEGIN
    RETURN CASE WHEN history_to >= window_from THEN facts || jsonb_build_object('history_to', history_to) ELSE facts END;
END $$;

-- Answers a submission whose turn exists, unless it is a message that may now start it.
CREATE FUNCTION repeated(a accounts, u users, t turns, c submission) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF t.user_id <> c.user THEN
        RETURN refuse('not_found', 'no such turn');
    ELSIF t.fingerprint IS NULL THEN -- the cancel came first
        UPDATE turns SET fingerprint = c.fingerprint, idempotency_key = c.key, agent = c.agent, session_id = c.session
        WHERE (account_id, id) = (a.id, t.id);
    ELSIF t.idempotency_key <> c.key OR (c.turn_is_given AND t.id <> c.turn)
        OR t.fingerprint <> c.fingerprint OR t.message_hash <> c.message_hash THEN
        RETURN refuse('idempotency_conflict', 'this turnId or idempotencyKey was used with other content');
    ELSIF t.claim = c.claim AND t.state = 'running' THEN -- this very command landed, and its reply was lost
        RETURN ok(started(a, u, t, (SELECT window_from FROM sessions WHERE (account_id, id) = (a.id, t.session_id)), t.number - 1));
    ELSIF c.fingerprint IS NULL AND t.state < 'running' THEN
        RETURN NULL;
    ELSIF c.fingerprint IS NULL AND t.message_hash IS NULL THEN
        RETURN refuse('invalid_state', format('the turn is %s, so it takes no message', t.state));
    END IF;
    RETURN ok(jsonb_build_object('existing', t.id));
END $$;

-- Moves a turn that holds its money to running, with its session and its uploads.
CREATE FUNCTION run_turn(t turns, s sessions, c submission) RETURNS turns LANGUAGE plpgsql AS $$
BEGIN
    t.number := coalesce(s.turns, 0) + 1;
    IF s.id IS NULL THEN
        INSERT INTO sessions VALUES (t.account_id, t.session_id, t.user_id, c.title, 1, 1, 1, t.id, t.ordinal, clock(), clock());
    ELSE
        UPDATE sessions SET
            title = coalesce(title, c.title), turns = t.number, last_turn_id = t.id, last_ordinal = t.ordinal, updated_at = clock()
        WHERE (account_id, id) = (t.account_id, s.id);
    END IF;
    IF t.state = 'uploading' THEN
        UPDATE files SET state = CASE WHEN id = ANY (c.files) THEN 'kept' ELSE 'discarded' END::file_state
        WHERE (account_id, session_id, turn_id) = (t.account_id, t.session_id, t.id) AND state = 'uploaded';
    END IF;
    t.terms := c.terms; t.owner := c.owner; t.claim := c.claim; t.attempt := 1;
    RETURN moved(t, 'running');
END $$;

CREATE FUNCTION do_submit(a accounts, p plans, command jsonb, audit bytea, content bytea) RETURNS applied LANGUAGE plpgsql AS $$
DECLARE
    c submission := jsonb_populate_record(NULL::submission, command);
    u users := active_user(a.id, c.user, c.api_key);
    has_message boolean := c.message_hash IS NOT NULL;
    t turns; was turn_state; s sessions; r room; n need; answer jsonb; history bigint := 0;
BEGIN
    IF u.id IS NULL THEN
        RETURN (a, refuse('unauthenticated', 'this credential has been revoked'));
    END IF;

    SELECT * INTO t FROM turns WHERE (account_id, id) = (a.id, c.turn);
    IF NOT FOUND THEN
        SELECT * INTO t FROM turns WHERE key_id = c.key_id;
    END IF;
    IF FOUND THEN
        IF is_overdue(t) THEN -- expiring it frees its key, and some money
            RETURN do_submit(end_turn(a, t, 'expired', 'deadline'), p, command, audit, content);
        END IF;
        answer := repeated(a, u, t, c);
        IF answer IS NOT NULL THEN
            RETURN (a, answer);
        END IF;
    ELSIF a.open_turns >= c.open_limit THEN
        RETURN (a, refuse('rate_limited', format('the account already has %s open turns', a.open_turns)));
    ELSE
        t := new_turn(a, c.turn, c.user);
        t.idempotency_key := c.key; t.key_id := c.key_id; t.fingerprint := c.fingerprint; t.session_id := c.session;
        t.agent := c.agent; t.max_charge := c.max_charge; t.run_id := c.run;
    END IF;
    was := t.state;
    t.expires_at := clock() + make_interval(secs => c.seconds);
    t.message_hash := c.message_hash;
    t.price_percent := coalesce(a.price_percent, p.price_percent, 100);

    SELECT * INTO s FROM sessions WHERE (account_id, id) = (a.id, t.session_id);
    IF s.user_id <> c.user THEN
        RETURN (a, refuse('not_found', 'no such session'));
    ELSIF has_message AND s.id IS NOT NULL THEN
        IF (SELECT state FROM turns WHERE (account_id, id) = (a.id, s.last_turn_id)) = 'running' THEN
            RETURN (a, refuse('session_busy', 'the session already has a running turn'));
        END IF;
        SELECT coalesce(sum(length(j.content) + 16), 0) INTO history FROM journal j
        WHERE (account_id, session_id) = (a.id, s.id) AND number >= s.window_from;
        history := ceil(least(history, c.history_room)::numeric * c.history_rate / 1e6);
    END IF;
    IF has_message AND a.running_turns >= c.running_limit THEN
        RETURN (a, refuse('rate_limited', format('the account already has %s running turns', a.running_turns)));
    END IF;

    n := ROW(c.minimum + history, c.wanted + history, NOT has_message, c.model, NULL);
    IF t.price_percent <> 100 THEN
        n.minimum := ceil(n.minimum::numeric * t.price_percent / 100);
        n.wanted := CASE WHEN has_message THEN ceil(n.wanted::numeric * t.price_percent / 100) ELSE greatest(n.wanted, n.minimum) END;
    END IF;
    r := room_for(a, p, u, t.month, t.held, t.max_charge, n);
    IF c.patient AND r.block->>'reason' = 'credits_held' THEN
        RETURN (a, blocked(r.block));
    ELSIF c.run IS NOT NULL THEN
        IF NOT begin_node(t, c.node, c.try, r.block IS NULL) THEN
            RETURN (a, refuse('invalid_state', 'the run has moved on'));
        END IF;
    END IF;
    IF r.block IS NOT NULL THEN
        a := end_turn(a, t, CASE was WHEN 'authorizing' THEN 'denied' ELSE 'cancelled' END::turn_state, 'billing_required', blocked(r.block));
        RETURN (a, ok(jsonb_build_object('existing', t.id)));
    END IF;

    a := hold(a, t.user_id, t.month, least(r.held, n.wanted) - t.held);
    t.held := least(r.held, n.wanted);
    IF was = 'authorizing' THEN
        t := moved(t, 'authorized');
        a.open_turns := a.open_turns + 1;
    END IF;
    IF has_message THEN
        t := write_journal(run_turn(t, s, c), audit, content);
        a.running_turns := a.running_turns + 1;
    END IF;
    t := save_turn(t, was);
    RETURN (a, ok(CASE WHEN has_message THEN started(a, u, t, coalesce(s.window_from, 1), t.number - 1) ELSE jsonb_build_object('existing', t.id) END));
END $$;
