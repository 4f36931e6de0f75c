-- How the api writes. A command named NAME is the function do_NAME(locked account, arguments), and it replies
-- with ok(...), refuse(...) or blocked(...). Every command is safe to repeat, since a reply can be lost.
-- A command with slow work replies null unless its argument `is_alone` is true, and is sent again by itself.

-- The commands that every turn makes, submit and record, do not save the account. They return it with their reply,
-- so that a row of them for one account reads and writes it once.
CREATE TYPE applied AS (account accounts, answer jsonb);

CREATE FUNCTION ok(value jsonb DEFAULT NULL) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('ok', value);

-- The code is an ErrorCode's name.
CREATE FUNCTION refuse(code text, message text) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('refused', jsonb_build_object('code', code, 'message', message));

CREATE FUNCTION blocked(block jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('blocked', block);

-- Runs many commands in one commit, and returns a row for each. Without `wait`, a command whose account is locked
-- elsewhere gets a null reply; with it, all must be for one account. Either way no batch waits while it holds a lock.
CREATE FUNCTION apply_batch(
    wait boolean, low_balance bigint, account_ids uuid[], names text[], commands jsonb[], audits bytea[], contents bytea[]
) RETURNS TABLE (reply text, history bytea) LANGUAGE plpgsql
-- Plans are made once, perhaps while the tables are still empty, so they must not depend on statistics.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET lock_timeout = '500ms' AS $$
DECLARE a accounts; saved accounts; p plans; answer jsonb; done applied; is_carried boolean := false;
BEGIN
    PERFORM set_config('earmark.low_balance', low_balance::text, true);
    FOR i IN 1 .. cardinality(account_ids) LOOP
        IF NOT is_carried THEN
            IF wait THEN
                SELECT * INTO a FROM accounts WHERE id = account_ids[i] FOR NO KEY UPDATE;
            ELSE
                SELECT * INTO a FROM accounts WHERE id = account_ids[i] FOR NO KEY UPDATE SKIP LOCKED;
            END IF;
            p := plan_of(a);
            IF a.id IS NOT NULL AND allowance_is_stale(a, p) THEN
                a := renew_allowance(a, p);
            END IF;
            saved := a;
        END IF;

        IF a.id IS NULL THEN
            answer := CASE WHEN wait THEN refuse('not_found', 'no such account') END;
        ELSIF names[i] IN ('submit', 'record') THEN
            IF names[i] = 'submit' THEN
                done := do_submit(a, p, commands[i], audits[i], contents[i]);
            ELSE
                done := do_record(a, p, commands[i], audits[i], contents[i]);
            END IF;
            a := done.account;
            answer := done.answer;
            is_carried := (account_ids[i + 1] = a.id AND names[i + 1] IN ('submit', 'record')) IS TRUE;
            IF NOT is_carried AND a *<> saved THEN
                a := save_funds(a);
            END IF;
        ELSIF names[i] = 'adopt' THEN
            answer := do_adopt(a, commands[i], audits[i], contents[i]);
        ELSE
            EXECUTE format('SELECT %I($1, $2)', 'do_' || names[i]) INTO answer USING a, commands[i] || jsonb_build_object('is_alone', wait);
        END IF;
        reply := answer;
        history := NULL;
        IF answer->'ok' ? 'history_to' THEN
            history := history_of(a.id, answer->'ok');
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;

-- Does nothing beyond what locking the account does.
CREATE FUNCTION do_renew(a accounts, c jsonb) RETURNS jsonb LANGUAGE sql RETURN ok();

CREATE FUNCTION do_add_credits(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE asked bigint := c->'amount'; earlier bigint;
BEGIN
    SELECT amount INTO earlier FROM ledger
    WHERE account_id = a.id AND kind = 'credit' AND reference = c->>'key' AND to_book = 'credit';
    IF earlier <> asked THEN
        RETURN refuse('idempotency_conflict', 'this idempotencyKey was used with another amount');
    ELSIF earlier IS NULL AND a.credit + asked > 1e18 THEN
        RETURN refuse('invalid_argument', 'amountMicros would take the balance past 10^18');
    ELSIF earlier IS NULL THEN
        PERFORM add_funds(a, 'credit', asked, c->>'key');
    END IF;
    RETURN ok();
END $$;

-- The command's keys are columns. One that is left out stays.
CREATE FUNCTION do_update_account(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    a := jsonb_populate_record(a, c);
    PERFORM save_terms(a);
    PERFORM renew_allowance(a, plan_of(a)), wake_runs(a.id);
    RETURN ok();
END $$;

-- Starts keeping user_months, when an account's first user gets a limit. That reads all its turns, which no other
-- account should wait for: false means that the command must come again alone.
CREATE FUNCTION track_users(a accounts, c jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF a.has_user_limits OR c->>'spending_limit' IS NULL THEN
        RETURN true;
    ELSIF NOT (c->'is_alone')::boolean THEN
        RETURN false;
    END IF;
    UPDATE accounts SET has_user_limits = true WHERE id = a.id;
    INSERT INTO user_months
    SELECT a.id, user_id, month, coalesce(sum(charged) FILTER (WHERE is_final(state)), 0), sum(held)
    FROM turns WHERE account_id = a.id AND month >= a.month - interval '1 month'
    GROUP BY user_id, month;
    RETURN true;
END $$;

CREATE FUNCTION do_create_user(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE u users := jsonb_populate_record(NULL::users, c);
BEGIN
    IF NOT track_users(a, c) THEN
        RETURN NULL;
    END IF;
    INSERT INTO users (account_id, id, name, external_id, permissions, spending_limit)
    VALUES (a.id, u.id, u.name, u.external_id, u.permissions, u.spending_limit)
    ON CONFLICT DO NOTHING;
    RETURN ok(to_jsonb(coalesce((SELECT id FROM users WHERE account_id = a.id AND external_id = u.external_id), u.id)));
END $$;

CREATE FUNCTION do_update_user(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE u users;
BEGIN
    SELECT * INTO u FROM users WHERE (account_id, id) = (a.id, (c->>'id')::uuid);
    IF NOT FOUND THEN
        RETURN refuse('not_found', 'no such user');
    ELSIF NOT track_users(a, c) THEN
        RETURN NULL;
    END IF;
    u := jsonb_populate_record(u, c);
    UPDATE users SET permissions = u.permissions, spending_limit = u.spending_limit, disabled = u.disabled
    WHERE (account_id, id) = (a.id, u.id);
    PERFORM wake_runs(a.id);
    RETURN ok();
END $$;
