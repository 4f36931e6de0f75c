-- Turns, their state machine, their sessions and their journal.

CREATE TYPE turn_state AS ENUM (
    'authorizing', 'authorized', 'uploading', 'running', 'completed', 'failed', 'cancelled', 'denied', 'expired'
);

CREATE FUNCTION may_move(source turn_state, target turn_state) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN CASE source
    WHEN 'authorizing' THEN target IN ('authorized', 'denied', 'cancelled', 'expired')
    WHEN 'authorized' THEN target IN ('uploading', 'running', 'cancelled', 'failed', 'expired')
    WHEN 'uploading' THEN target IN ('running', 'cancelled', 'failed', 'expired')
    WHEN 'running' THEN target IN ('completed', 'failed', 'cancelled')
    ELSE false
END;

CREATE FUNCTION is_final(state turn_state) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN state > 'running';

-- Each api process renews its row. The turns of one that has lapsed are free to adopt.
CREATE TABLE replicas (
    id         uuid PRIMARY KEY,
    url        text NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE VIEW live_replicas AS SELECT id, url FROM replicas WHERE expires_at > now();

CREATE SEQUENCE turn_ordinals;

CREATE TABLE turns (
    account_id       uuid NOT NULL,
    id               uuid NOT NULL,
    user_id          uuid NOT NULL,
    ordinal          bigint NOT NULL,
    idempotency_key  text NOT NULL,
    key_id           uuid,                   -- of the user and the key; null once the key is free again
    fingerprint      uuid,                   -- of the first request; null while only a cancel has named this id
    message_hash     uuid,
    session_id       uuid NOT NULL,
    number           int,                    -- its place in the session, once it runs
    agent            text NOT NULL,
    state            turn_state NOT NULL,
    states           turn_state[] NOT NULL,  -- the history, with state_times
    state_times      timestamptz[] NOT NULL,
    expires_at       timestamptz NOT NULL,   -- the submit window, then the run deadline
    stop_reason      text,
    failure          jsonb,                  -- blocked(...) or refuse(...)

    month            date NOT NULL,
    held             bigint NOT NULL,
    charged          bigint NOT NULL,
    max_charge       bigint,
    price_percent    int,
    terms            jsonb,                  -- the prices and the credential that it runs on

    owner            uuid,
    attempt          int NOT NULL,
    claim            uuid,                   -- of the command that made this attempt, to know it when it is repeated
    commits          int NOT NULL,           -- the last journal position used
    cancel_requested boolean NOT NULL,
    run_id           uuid,

    PRIMARY KEY (account_id, id),
    CONSTRAINT a_charge_is_held_until_the_end CHECK (CASE WHEN state > 'running' THEN held = 0 ELSE charged <= held END)
);
CREATE UNIQUE INDEX turns_by_key ON turns (key_id, account_id);
CREATE INDEX turns_by_user ON turns (user_id, ordinal);
CREATE INDEX open_turns ON turns (expires_at) WHERE state <= 'running';

CREATE TABLE sessions (
    account_id   uuid NOT NULL,
    id           uuid NOT NULL,
    user_id      uuid NOT NULL,
    title        text,         -- null: deleted, or an automation's, and so not listed
    turns        int NOT NULL,
    kept_from    int NOT NULL, -- earlier turns were deleted
    window_from  int NOT NULL, -- earlier turns no longer fit the model's context
    last_turn_id uuid NOT NULL,
    last_ordinal bigint NOT NULL,
    created_at   timestamptz NOT NULL,
    updated_at   timestamptz NOT NULL,
    PRIMARY KEY (account_id, id)
);
CREATE INDEX sessions_by_user ON sessions (user_id, last_ordinal);

-- What happened in a turn, one row for each commit. Both columns are protobuf lists, so rows joined end to end
-- are one list. The stream, the model's history and a takeover are all replayed from `content`.
CREATE TABLE journal (
    account_id uuid NOT NULL,
    session_id uuid NOT NULL,
    number     int NOT NULL,
    position   int NOT NULL,
    turn_id    uuid NOT NULL,
    audit      bytea NOT NULL,
    content    bytea,          -- null once the session is deleted
    PRIMARY KEY (account_id, session_id, number, position)
);

CREATE FUNCTION write_journal(t turns, audit bytea, content bytea) RETURNS turns LANGUAGE plpgsql AS $$
BEGIN
    t.commits := t.commits + 1;
    IF length(audit) + length(content) > 0 THEN
        INSERT INTO journal VALUES (t.account_id, t.session_id, t.number, t.commits, t.id, audit, content);
    END IF;
    RETURN t;
END $$;

CREATE FUNCTION history_of(account uuid, started jsonb) RETURNS bytea LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT string_agg(content, '' ORDER BY number, position) FROM journal
        WHERE account_id = account AND session_id = (started->>'session')::uuid
          AND number BETWEEN (started->'window_from')::int AND (started->'history_to')::int
    );
END $$;

-- The only way that a turn changes state.
CREATE FUNCTION moved(t turns, target turn_state) RETURNS turns LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT may_move(t.state, target) THEN
        RAISE EXCEPTION 'a turn cannot move from % to %', t.state, target;
    END IF;
    t.state := target;
    t.states := t.states || target;
    t.state_times := t.state_times || clock();
    RETURN t;
END $$;

CREATE FUNCTION new_turn(a accounts, turn uuid, who uuid) RETURNS turns LANGUAGE plpgsql AS $$
DECLARE t turns;
BEGIN
    t.account_id := a.id; t.id := turn; t.user_id := who; t.ordinal := nextval('turn_ordinals');
    t.state := 'authorizing'; t.states := '{authorizing}'; t.state_times := ARRAY[clock()];
    t.month := a.month; t.held := 0; t.charged := 0; t.attempt := 0; t.commits := 0; t.cancel_requested := false;
    RETURN t;
END $$;

-- Stores a turn that was read in the state `was`, as a compare-and-swap. No stored turn is authorizing.
CREATE FUNCTION save_turn(t turns, was turn_state) RETURNS turns LANGUAGE plpgsql AS $$
BEGIN
    IF was = 'authorizing' THEN
        INSERT INTO turns VALUES (t.*);
        RETURN t;
    END IF;
    UPDATE turns SET
        state = t.state, states = t.states, state_times = t.state_times, expires_at = t.expires_at,
        key_id = t.key_id, stop_reason = t.stop_reason, failure = t.failure, message_hash = t.message_hash, number = t.number,
        held = t.held, charged = t.charged, price_percent = t.price_percent, terms = t.terms, owner = t.owner,
        attempt = t.attempt, claim = t.claim, commits = t.commits, cancel_requested = t.cancel_requested
    WHERE (account_id, id) = (t.account_id, t.id) AND state::text = was::text;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'turn % is no longer %', t.id, was;
    END IF;
    RETURN t;
END $$;

-- Moves a turn to a final state and settles it. Saves the turn, and returns the account for save_funds.
CREATE FUNCTION end_turn(
    a accounts, t turns, target turn_state, reason text, failure jsonb DEFAULT NULL, output text DEFAULT NULL
) RETURNS accounts LANGUAGE plpgsql AS $$
DECLARE was turn_state := t.state;
BEGIN
    IF was <> 'authorizing' THEN
        a.open_turns := a.open_turns - 1;
        a.running_turns := a.running_turns - (was = 'running')::int;
        a := settle(a, t.user_id, t.month, t.held, t.charged, t.id);
    END IF;
    IF t.number IS NULL THEN -- it never ran
        t.key_id := NULL;
    END IF;
    t.held := 0;
    t.stop_reason := reason;
    t.failure := failure;
    t := save_turn(moved(t, target), was);
    IF failure ? 'blocked' THEN
        PERFORM announce(a.id, 'billing.blocked', jsonb_build_object(
            'turnId', t.id, 'runId', t.run_id, 'userId', t.user_id, 'reason', failure->'blocked'->'reason'));
    END IF;
    INSERT INTO events (account_id, type, data) VALUES (a.id, 'turn.finished', jsonb_build_object(
        'turnId', t.id, 'userId', t.user_id, 'state', target, 'stopReason', reason, 'chargedMicros', t.charged));
    IF t.run_id IS NOT NULL THEN
        PERFORM end_node(t, output);
    END IF;
    RETURN a;
END $$;

-- A turn that is past its submit window expires as soon as anything touches it, however late the sweep is.
CREATE FUNCTION is_overdue(t turns) RETURNS boolean LANGUAGE sql STABLE
RETURN (t).state < 'running' AND (t).expires_at <= clock();

CREATE FUNCTION unless_expired(a accounts, t turns) RETURNS turns LANGUAGE plpgsql AS $$
BEGIN
    IF is_overdue(t) THEN
        a := save_funds(end_turn(a, t, 'expired', 'deadline'));
        RETURN (SELECT turns FROM turns WHERE (account_id, id) = (a.id, t.id));
    END IF;
    RETURN t;
END $$;

CREATE FUNCTION do_expire_turn(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    PERFORM unless_expired(a, t) FROM turns t WHERE (account_id, id) = (a.id, (c->>'id')::uuid);
    RETURN ok();
END $$;

-- A running turn is only marked: its owner knows what the work so far costs.
CREATE FUNCTION do_cancel(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE t turns; who uuid := c->>'user';
BEGIN
    SELECT * INTO t FROM turns WHERE (account_id, id) = (a.id, (c->>'turn')::uuid);
    IF NOT FOUND THEN
        t := new_turn(a, (c->>'turn')::uuid, who);
        t.idempotency_key := ''; t.agent := ''; t.session_id := t.id; t.expires_at := clock(); t.stop_reason := 'cancelled';
        t := save_turn(moved(t, 'cancelled'), 'authorizing');
    END IF;
    IF t.user_id <> who OR t.fingerprint IS NULL THEN
        RETURN refuse('not_found', 'no such turn');
    END IF;
    t := unless_expired(a, t);
    IF t.state < 'running' THEN
        a := save_funds(end_turn(a, t, 'cancelled', 'cancelled'));
    ELSIF t.state = 'running' THEN
        t.cancel_requested := true;
        PERFORM save_turn(t, t.state);
    END IF;
    RETURN ok();
END $$;

CREATE FUNCTION do_delete_session(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE s sessions;
BEGIN
    SELECT * INTO s FROM sessions
    WHERE (account_id, id, user_id) = (a.id, (c->>'session')::uuid, (c->>'user')::uuid) AND kept_from <= turns
      AND updated_at <= coalesce((c->>'unused_since')::timestamptz, 'infinity');
    IF NOT FOUND THEN
        RETURN refuse('not_found', 'no such session');
    ELSIF EXISTS (SELECT FROM turns WHERE (account_id, id) = (a.id, s.last_turn_id) AND NOT is_final(state)) THEN
        RETURN refuse('session_busy', 'the session has a running turn; cancel it first');
    ELSIF is_awaited_by_run(s) THEN
        RETURN refuse('session_busy', 'an automation run will go on from this session; cancel the run first');
    END IF;
    UPDATE run_nodes n SET has_run = false FROM turns last, turns latest
    WHERE (last.account_id, last.id) = (a.id, s.last_turn_id) AND (n.account_id, n.run_id) = (a.id, last.run_id)
      AND (latest.account_id, latest.id) = (a.id, n.turn_id) AND latest.session_id = s.id;
    UPDATE journal SET content = NULL WHERE (account_id, session_id) = (a.id, s.id) AND number >= s.kept_from;
    PERFORM discard_files(a.id, s.user_id, ARRAY(SELECT id FROM files WHERE (account_id, session_id) = (a.id, s.id)));
    UPDATE sessions SET title = NULL, kept_from = turns + 1, window_from = turns + 1 WHERE (account_id, id) = (a.id, s.id);
    RETURN ok();
END $$;
