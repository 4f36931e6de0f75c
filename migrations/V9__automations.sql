-- Automations. A node starts and ends in the same commit as its turn, so a run needs no owner of its own:
-- any replica may start whatever is ready.

CREATE TABLE provider_keys (
    account_id uuid NOT NULL,
    user_id    uuid NOT NULL,
    id         uuid NOT NULL,
    provider   text NOT NULL,
    name       text NOT NULL,
    sealed     text NOT NULL,
    sealed_by  text NOT NULL, -- names the sealing key
    created_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (account_id, user_id, id)
);

-- Users' JSON is kept as text, which holds any number and any character.
CREATE TABLE automations (
    account_id  uuid NOT NULL,
    user_id     uuid NOT NULL,
    id          uuid NOT NULL,
    name        text NOT NULL,
    nodes       text NOT NULL,
    credential  jsonb NOT NULL, -- that scheduled runs act under
    schedule    text NOT NULL,
    next_run_at timestamptz,
    created_at  timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (account_id, user_id, id)
);
CREATE INDEX scheduled_automations ON automations (next_run_at) WHERE next_run_at IS NOT NULL;

CREATE TABLE runs (
    account_id      uuid NOT NULL,
    id              uuid NOT NULL,
    user_id         uuid NOT NULL,
    automation_id   uuid NOT NULL,
    idempotency_key text NOT NULL,
    input           text,
    credential      jsonb NOT NULL,
    state           text NOT NULL CHECK (state IN ('running', 'suspended', 'completed', 'failed', 'cancelled')),
    blocked_turn_id uuid,
    created_at      timestamptz NOT NULL DEFAULT clock(),
    updated_at      timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (account_id, id),
    UNIQUE (automation_id, idempotency_key, account_id)
);
CREATE INDEX runs_by_user ON runs (user_id, id);
CREATE INDEX open_runs ON runs (state, account_id) WHERE state IN ('running', 'suspended');

CREATE TABLE run_nodes (
    account_id uuid NOT NULL,
    run_id     uuid NOT NULL,
    id         text NOT NULL,
    position   int NOT NULL,
    definition text NOT NULL,
    after      text[] NOT NULL,
    state      text NOT NULL DEFAULT 'pending',
    tries      int NOT NULL DEFAULT 0,
    has_run    boolean NOT NULL DEFAULT false, -- so its next turn goes on from its history
    turn_id    uuid,
    charged    bigint NOT NULL DEFAULT 0,
    output     text,
    error      text,
    PRIMARY KEY (account_id, run_id, id)
);

-- Nothing more starts once a node has stopped short.
CREATE VIEW ready_nodes AS
SELECT n.account_id, n.run_id, n.id, n.definition, n.tries, n.has_run, r.credential
FROM runs r
CROSS JOIN LATERAL (
    SELECT coalesce(array_agg(id) FILTER (WHERE state = 'completed'), '{}') AS completed,
           bool_or(state IN ('suspended', 'failed', 'cancelled')) AS halted
    FROM run_nodes WHERE (account_id, run_id) = (r.account_id, r.id)
) so_far
JOIN run_nodes n ON (n.account_id, n.run_id) = (r.account_id, r.id)
WHERE r.state = 'running' AND NOT so_far.halted AND n.state = 'pending' AND n.after <@ so_far.completed;

CREATE FUNCTION is_awaited_by_run(s sessions) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM turns t JOIN runs r ON (r.account_id, r.id) = (t.account_id, t.run_id)
    WHERE (t.account_id, t.id) = ((s).account_id, (s).last_turn_id) AND r.state IN ('running', 'suspended')
);

CREATE FUNCTION begin_node(t turns, node text, try int, runs_now boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE run_nodes SET state = 'running', tries = try, turn_id = t.id, has_run = has_run OR runs_now
    WHERE (account_id, run_id, id) = (t.account_id, t.run_id, node) AND state = 'pending' AND tries = try - 1
      AND (SELECT state FROM runs WHERE (account_id, id) = (t.account_id, t.run_id)) = 'running';
    RETURN FOUND;
END $$;

CREATE FUNCTION set_run_state(account uuid, run uuid, target text, blocked_turn uuid DEFAULT NULL) RETURNS void LANGUAGE plpgsql AS $$
DECLARE who uuid;
BEGIN
    UPDATE runs SET state = target, blocked_turn_id = blocked_turn, updated_at = clock()
    WHERE (account_id, id) = (account, run) AND state NOT IN ('completed', 'cancelled', target) RETURNING user_id INTO who;
    IF FOUND AND target <> 'running' THEN
        PERFORM announce(account, CASE target WHEN 'suspended' THEN 'run.suspended' ELSE 'run.finished' END,
            jsonb_build_object('runId', run, 'userId', who, 'state', target, 'turnId', blocked_turn));
    END IF;
END $$;

-- A run rests only when none of its nodes is running, so a suspended run holds no money.
CREATE FUNCTION review_run(account uuid, run uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE states text[]; blocked_turn uuid;
BEGIN
    SELECT array_agg(DISTINCT state), (array_agg(turn_id) FILTER (WHERE state = 'suspended'))[1] INTO states, blocked_turn
    FROM run_nodes WHERE (account_id, run_id) = (account, run);
    IF 'running' = ANY (states) THEN
        RETURN;
    ELSIF states && '{failed, cancelled}' THEN
        PERFORM set_run_state(account, run, 'failed');
    ELSIF blocked_turn IS NOT NULL THEN
        PERFORM set_run_state(account, run, 'suspended', blocked_turn);
    ELSIF states = '{completed}' THEN
        PERFORM set_run_state(account, run, 'completed');
    END IF;
END $$;

CREATE FUNCTION end_node(t turns, result text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE run_nodes SET
        state = CASE
            WHEN t.failure ? 'blocked' THEN 'suspended'
            -- A cancel that came too late to stop the work: doing it again would pay twice.
            WHEN result IS NOT NULL THEN 'completed'
            ELSE t.state::text
        END,
        charged = charged + t.charged, output = result, error = t.failure->'refused'->>'message'
    WHERE (account_id, run_id, turn_id) = (t.account_id, t.run_id, t.id);
    PERFORM review_run(t.account_id, t.run_id);
END $$;

CREATE FUNCTION resume_run(account uuid, run uuid, node_states text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE run_nodes SET state = 'pending', error = NULL WHERE (account_id, run_id) = (account, run) AND state = ANY (node_states);
    PERFORM set_run_state(account, run, 'running');
END $$;

-- Called whenever money or a limit changes. A run that still cannot be paid for suspends again, at no charge.
CREATE FUNCTION wake_runs(account uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE accounts SET unblocked_at = clock() WHERE id = account;
    PERFORM resume_run(account, id, '{suspended}') FROM runs WHERE account_id = account AND state IN ('running', 'suspended');
END $$;

-- With `tick`, it is a scheduled run, which starts only if that tick is still the next one.
CREATE FUNCTION do_start_run(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE r runs := jsonb_populate_record(NULL::runs, c); earlier runs;
BEGIN
    IF c ? 'tick' THEN
        UPDATE automations SET next_run_at = (c->>'next_tick')::timestamptz
        WHERE (account_id, user_id, id) = (a.id, r.user_id, r.automation_id) AND next_run_at = (c->>'tick')::timestamptz;
        IF NOT FOUND THEN
            RETURN refuse('invalid_state', 'the tick has been taken');
        -- Runs that piled up would all spend the next top-up.
        ELSIF EXISTS (SELECT FROM runs WHERE (state, account_id) = ('suspended', a.id) AND automation_id = r.automation_id)
            OR (active_user(a.id, r.user_id, (r.credential->>'api_key')::uuid)).id IS NULL THEN
            RETURN refuse('invalid_state', 'the tick is skipped');
        END IF;
    END IF;
    SELECT * INTO earlier FROM runs WHERE (account_id, automation_id, idempotency_key) = (a.id, r.automation_id, r.idempotency_key);
    IF FOUND THEN
        RETURN CASE WHEN earlier.input IS NOT DISTINCT FROM r.input THEN ok(to_jsonb(earlier.id))
            ELSE refuse('idempotency_conflict', 'this idempotencyKey was used with another input') END;
    ELSIF (SELECT count(*) FROM runs WHERE account_id = a.id AND state IN ('running', 'suspended')) >= (c->'open_limit')::int THEN
        RETURN refuse('rate_limited', format('the account already has %s open runs', c->'open_limit'));
    END IF;
    INSERT INTO runs VALUES (a.id, r.id, r.user_id, r.automation_id, r.idempotency_key, r.input, r.credential, 'running');
    INSERT INTO run_nodes (account_id, run_id, id, position, definition, after)
    SELECT a.id, r.id, n.id, n.position, n.definition, n.after
    FROM jsonb_to_recordset(c->'nodes') AS n (id text, position int, definition text, after text[]);
    RETURN ok(to_jsonb(r.id));
END $$;

-- For a node that could not even become a turn.
CREATE FUNCTION do_fail_node(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    UPDATE run_nodes SET state = 'failed', error = c->>'error', tries = tries + 1
    WHERE (account_id, run_id, id) = (a.id, (c->>'run')::uuid, c->>'node') AND state = 'pending' AND tries = (c->'try')::int - 1;
    PERFORM review_run(a.id, (c->>'run')::uuid);
    RETURN ok();
END $$;

-- The change is resume, wake or cancel. Replies with the run's running turns.
CREATE FUNCTION do_change_run(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE r runs; change text := c->>'change'; running uuid[];
BEGIN
    SELECT * INTO r FROM runs WHERE (account_id, id, user_id) = (a.id, (c->>'run')::uuid, (c->>'user')::uuid);
    IF NOT FOUND THEN
        RETURN refuse('not_found', 'no such run');
    END IF;
    running := ARRAY(SELECT turn_id FROM run_nodes WHERE (account_id, run_id) = (a.id, r.id) AND state = 'running');
    IF change = 'cancel' AND r.state IN ('running', 'suspended') THEN
        PERFORM set_run_state(a.id, r.id, 'cancelled');
        UPDATE run_nodes SET state = 'cancelled' WHERE (account_id, run_id) = (a.id, r.id) AND state IN ('pending', 'suspended');
        UPDATE turns SET cancel_requested = true WHERE account_id = a.id AND id = ANY (running);
    ELSIF change = 'resume' AND r.state = 'cancelled' THEN
        RETURN refuse('invalid_state', 'the run was cancelled');
    ELSIF (change = 'resume' AND r.state <> 'completed') OR (change = 'wake' AND r.state = 'suspended') THEN
        UPDATE runs SET credential = coalesce(c->'credential', credential) WHERE (account_id, id) = (a.id, r.id);
        PERFORM resume_run(a.id, r.id, '{suspended, failed, cancelled}');
    END IF;
    RETURN ok(to_jsonb(running));
END $$;
