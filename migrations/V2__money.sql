-- Money, in micros. Turns and reservations share it: room_for, hold and settle are all that they call.
-- These functions take a locked account and return it changed; save_funds writes it back.

-- Double entry in one row: the amount leaves one book and enters another.
-- The customer's books are allowance and credit. The operator's are plans, grants, payments, lapsed and revenue.
CREATE TABLE ledger (
    account_id uuid NOT NULL,
    id         bigint GENERATED ALWAYS AS IDENTITY,
    at         timestamptz NOT NULL DEFAULT clock(),
    kind       text NOT NULL,
    from_book  text NOT NULL,
    to_book    text NOT NULL,
    amount     bigint NOT NULL CHECK (amount > 0),
    reference  text NOT NULL,
    PRIMARY KEY (account_id, id)
);
CREATE UNIQUE INDEX funds_arrive_once ON ledger (account_id, kind, reference) WHERE to_book = 'credit';

-- What customers are charged for.
CREATE TABLE usage_records (
    account_id uuid NOT NULL,
    at         timestamptz NOT NULL DEFAULT clock(),
    id         bigint GENERATED ALWAYS AS IDENTITY,
    hold_id    uuid NOT NULL, -- the turn or reservation
    user_id    uuid,
    kind       text NOT NULL,
    name       text NOT NULL,
    quantity   bigint NOT NULL,
    tokens     jsonb,
    estimated  boolean NOT NULL,
    charged    bigint NOT NULL,
    absorbed   bigint NOT NULL,
    PRIMARY KEY (account_id, at, id)
);

-- What providers bill: the operator, or the customer whose key was used.
CREATE TABLE provider_costs (
    account_id      uuid NOT NULL,
    at              timestamptz NOT NULL DEFAULT clock(),
    turn_id         uuid NOT NULL,
    model           text NOT NULL,
    provider_key_id uuid,
    cost            bigint NOT NULL
);

-- Both of those, summed as they are written, so that a report never reads them.
CREATE TABLE daily_totals (
    account_id        uuid NOT NULL,
    day               date NOT NULL,
    kind              text NOT NULL,
    name              text NOT NULL,
    quantity          bigint NOT NULL,
    charged           bigint NOT NULL,
    absorbed          bigint NOT NULL,
    cost              bigint NOT NULL,
    customer_key_cost bigint NOT NULL,
    PRIMARY KEY (account_id, day, kind, name)
) WITH (fillfactor = 50);

CREATE TABLE user_months (
    account_id uuid NOT NULL,
    user_id    uuid NOT NULL,
    month      date NOT NULL,
    spent      bigint NOT NULL,
    held       bigint NOT NULL,
    PRIMARY KEY (account_id, user_id, month)
);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON usage_records EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON provider_costs EXECUTE FUNCTION refuse_change();

-- Moves an amount between two books (back again if it is negative), and returns it.
CREATE FUNCTION post(account uuid, kind text, source text, target text, amount bigint, reference text)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    IF amount < 0 THEN
        RETURN -post(account, kind, target, source, -amount, reference);
    ELSIF amount > 0 THEN
        INSERT INTO ledger (account_id, kind, from_book, to_book, amount, reference)
        VALUES (account, kind, source, target, amount, reference);
    END IF;
    RETURN amount;
END $$;

CREATE FUNCTION open_credit_line(a accounts, p plans) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE WHEN (a).has_payment_method AND NOT (a).payment_failed THEN coalesce((p).credit_line, 0) ELSE 0 END;

-- The highest alert level that spending has reached.
CREATE FUNCTION limit_level(spent bigint, spending_limit bigint) RETURNS int LANGUAGE sql IMMUTABLE
RETURN CASE WHEN spent = 0 THEN 0 WHEN spent >= spending_limit THEN 100 WHEN spent >= spending_limit * 0.8 THEN 80 ELSE 0 END;

-- Announces each level that spending has passed, so that one large charge skips none.
CREATE FUNCTION announce_levels(account uuid, old_level int, new_level int, facts jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM announce(account, 'limit.threshold', facts || jsonb_build_object('percent', level))
    FROM unnest('{80, 100}'::int[]) level WHERE level > old_level AND level <= new_level;
END $$;

CREATE FUNCTION save_funds(a accounts) RETURNS accounts LANGUAGE plpgsql AS $$
DECLARE
    is_low boolean := a.allowance + a.credit < current_setting('earmark.low_balance')::bigint;
    level int := limit_level(a.spent, a.spending_limit);
BEGIN
    IF is_low AND NOT a.balance_is_low THEN
        PERFORM announce(a.id, 'balance.low', jsonb_build_object('balanceMicros', a.allowance + a.credit));
    END IF;
    IF level > a.limit_percent THEN
        PERFORM announce_levels(a.id, a.limit_percent, level, jsonb_build_object('spendingLimitMicros', a.spending_limit));
    END IF;
    a.balance_is_low := is_low;
    a.limit_percent := level;
    UPDATE accounts SET
        credit = a.credit, month = a.month, granted = a.granted, allowance = a.allowance, spent = a.spent, held = a.held,
        last_allowance = a.last_allowance, last_spent = a.last_spent, last_held = a.last_held,
        open_turns = a.open_turns, running_turns = a.running_turns, balance_is_low = is_low, limit_percent = level
    WHERE id = a.id;
    RETURN a;
END $$;

-- Brings the allowance in line with the month and the plan. It runs whenever the account is locked, so no
-- background job has to. A smaller plan takes back only what is neither spent nor held.
CREATE FUNCTION renew_allowance(a accounts, p plans) RETURNS accounts LANGUAGE plpgsql AS $$
DECLARE change bigint;
BEGIN
    IF a.month < this_month() THEN
        a.last_allowance := post(a.id, 'lapse', 'allowance', 'lapsed', a.allowance, to_char(a.month, 'YYYY-MM'));
        a.last_spent := a.spent;
        a.last_held := a.last_held + a.held;
        a.month := this_month();
        a.granted := 0; a.allowance := 0; a.spent := 0; a.held := 0;
    END IF;
    change := greatest(coalesce(p.included, 0) - a.granted, least(a.held - a.allowance, 0));
    a.granted := a.granted + post(a.id, 'allowance', 'plans', 'allowance', change, to_char(a.month, 'YYYY-MM'));
    a.allowance := a.allowance + change;
    RETURN save_funds(a);
END $$;

CREATE FUNCTION allowance_is_stale(a accounts, p plans) RETURNS boolean LANGUAGE sql STABLE
RETURN (a).month < this_month() OR (a).granted <> coalesce((p).included, 0);

-- Amounts are for the whole hold, not for the increase.
CREATE TYPE need AS (
    minimum bigint,  -- less is of no use
    wanted  bigint,
    partial boolean, -- take what other holds leave, where otherwise it would wait for them
    model   text,
    tool    text[]   -- its name and its MCP server's: a plan may list either
);

-- Either the new size of the hold, or why there is none: the facts of a BillingBlockEnvelope.
CREATE TYPE room AS (held bigint, block jsonb);

CREATE FUNCTION no_room(reason text, required bigint, available bigint) RETURNS room LANGUAGE sql STABLE
RETURN ROW(NULL, jsonb_build_object('reason', reason, 'requiredMicros', greatest(required, 0), 'availableMicros', greatest(available, 0)))::room;

-- Decides whether a hold of `own`, made in `made`, may grow to meet a need. Every limit is checked here, so
-- settling can break none. `alone` is what the hold could be if no other existed; `now` is what it can be.
CREATE FUNCTION room_for(a accounts, p plans, u users, made date, own bigint, cap bigint, n need)
RETURNS room LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_current boolean := made >= a.month;
    month_allowance bigint := CASE WHEN is_current THEN a.allowance ELSE a.last_allowance END;
    others bigint := CASE WHEN is_current THEN a.held ELSE a.last_held END - own;
    funds_alone bigint := month_allowance + a.credit + open_credit_line(a, p);
    -- The other month's holds draw on credit once they pass its allowance.
    funds_now bigint := funds_alone - others
        - greatest(CASE WHEN is_current THEN a.last_held - a.last_allowance ELSE a.held - a.allowance END, 0);
    limit_alone bigint := a.spending_limit - CASE WHEN is_current THEN a.spent ELSE a.last_spent END;
    limit_now bigint := limit_alone - others;
    mine user_months;
    alone bigint;
    now bigint;
BEGIN
    IF u.spending_limit IS NOT NULL THEN
        SELECT * INTO mine FROM user_months WHERE (account_id, user_id, month) = (a.id, u.id, made);
        limit_alone := least(limit_alone, u.spending_limit - coalesce(mine.spent, 0));
        limit_now := least(limit_now, u.spending_limit - coalesce(mine.spent + mine.held - own, 0));
    END IF;
    alone := least(cap, limit_alone, funds_alone, n.wanted);
    now := least(alone, limit_now, funds_now);

    IF a.suspended THEN
        RETURN no_room('account_suspended', n.minimum, funds_now);
    ELSIF (n.model IS NOT NULL AND n.model <> ALL (p.models)) OR NOT n.tool && p.tools THEN
        RETURN no_room('plan_upgrade_required', n.minimum, funds_now);
    ELSIF own > 0 AND own >= greatest(n.minimum, alone) THEN
        RETURN ROW(own, NULL)::room;
    ELSIF cap < n.minimum THEN
        RETURN no_room('turn_limit_reached', n.minimum, cap);
    ELSIF limit_alone < n.minimum THEN
        RETURN no_room('spending_limit_reached', n.minimum, limit_alone);
    ELSIF funds_alone < n.minimum THEN
        RETURN no_room(CASE
            WHEN p.credit_line > 0 AND a.payment_failed THEN 'payment_failed'
            WHEN p.credit_line > 0 AND NOT a.has_payment_method THEN 'payment_method_missing'
            ELSE 'insufficient_credits'
        END, n.minimum, funds_now);
    ELSIF greatest(now, own) < (CASE WHEN n.partial THEN n.minimum ELSE alone END) THEN
        RETURN no_room('credits_held', CASE WHEN n.partial THEN n.minimum ELSE alone END, now);
    END IF;
    RETURN ROW(greatest(now, own), NULL)::room;
END $$;

-- Counts a change of a hold, and what was spent from it, against the hold's month and user.
CREATE FUNCTION hold(a accounts, who uuid, made date, change bigint, charge bigint DEFAULT 0)
RETURNS accounts LANGUAGE plpgsql AS $$
DECLARE total bigint; user_limit bigint;
BEGIN
    IF made >= a.month THEN
        a.held := a.held + change;
        a.spent := a.spent + charge;
    ELSE
        a.last_held := a.last_held + change;
        a.last_spent := a.last_spent + charge;
    END IF;
    IF a.has_user_limits AND who IS NOT NULL THEN
        INSERT INTO user_months AS m VALUES (a.id, who, made, charge, change)
        ON CONFLICT (account_id, user_id, month) DO UPDATE SET spent = m.spent + charge, held = m.held + change
        RETURNING m.spent, (SELECT spending_limit FROM users WHERE (account_id, id) = (a.id, who)) INTO total, user_limit;
        IF limit_level(total, user_limit) > limit_level(total - charge, user_limit) THEN
            PERFORM announce_levels(a.id, limit_level(total - charge, user_limit), limit_level(total, user_limit),
                jsonb_build_object('userId', who, 'spendingLimitMicros', user_limit));
        END IF;
    END IF;
    RETURN a;
END $$;

-- Ends a hold: charges the allowance of its month first, then credit, and releases the rest.
CREATE FUNCTION settle(a accounts, who uuid, made date, held bigint, charge bigint, hold_id uuid)
RETURNS accounts LANGUAGE plpgsql AS $$
DECLARE covered bigint;
BEGIN
    IF made >= a.month THEN
        covered := post(a.id, 'charge', 'allowance', 'revenue', least(charge, a.allowance), hold_id::text);
        a.allowance := a.allowance - covered;
    ELSE
        covered := post(a.id, 'charge', 'lapsed', 'revenue', least(charge, a.last_allowance), hold_id::text);
        a.last_allowance := a.last_allowance - covered;
    END IF;
    a.credit := a.credit - post(a.id, 'charge', 'credit', 'revenue', charge - covered, hold_id::text);
    RETURN hold(a, who, made, -held, charge);
END $$;

-- Records one use, its cost, or both, and returns the charge. A failed model call has a cost and no quantity.
CREATE FUNCTION record_use(account uuid, who uuid, hold_id uuid, use jsonb) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    units bigint := use->'quantity';
    charge bigint := use->'charged';
    loss bigint := coalesce((use->'absorbed')::bigint, 0);
    price bigint := coalesce((use->'cost')::bigint, 0);
    key uuid := use->>'provider_key';
BEGIN
    IF units > 0 THEN
        INSERT INTO usage_records (account_id, hold_id, user_id, kind, name, quantity, tokens, estimated, charged, absorbed)
        VALUES (account, hold_id, who, use->>'kind', use->>'name', units, use->'tokens', use ? 'estimated', charge, loss);
    END IF;
    IF use ? 'cost' THEN
        INSERT INTO provider_costs (account_id, turn_id, model, provider_key_id, cost)
        VALUES (account, hold_id, use->>'name', key, price);
    END IF;
    INSERT INTO daily_totals AS d VALUES (
        account, clock() AT TIME ZONE 'UTC', use->>'kind', use->>'name', units, charge, loss,
        CASE WHEN key IS NULL THEN price ELSE 0 END, CASE WHEN key IS NULL THEN 0 ELSE price END
    ) ON CONFLICT (account_id, day, kind, name) DO UPDATE SET
        quantity = d.quantity + excluded.quantity, charged = d.charged + excluded.charged,
        absorbed = d.absorbed + excluded.absorbed, cost = d.cost + excluded.cost,
        customer_key_cost = d.customer_key_cost + excluded.customer_key_cost;
    RETURN charge;
END $$;

-- Adds bought credit, or takes it back if the amount is negative, and saves the account.
-- The kind is credit, payment or refund. A second addition under one reference is an error.
CREATE FUNCTION add_funds(a accounts, kind text, amount bigint, reference text) RETURNS accounts LANGUAGE plpgsql AS $$
BEGIN
    a.credit := a.credit
        + post(a.id, kind, CASE kind WHEN 'credit' THEN 'grants' ELSE 'payments' END, 'credit', amount, reference);
    IF amount > 0 THEN
        PERFORM wake_runs(a.id);
    END IF;
    RETURN save_funds(a);
END $$;
