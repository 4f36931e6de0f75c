-- Accounts, their users and keys, and the event feed.
--
-- One rule orders everything: whoever changes an account's money, turns or runs first locks the account's row
-- (see apply_batch). Nothing else is ever waited for, so nothing can deadlock.
--
-- Only primary keys lead with the account. Where accounts look small, the planner would take any other such index
-- for as good, and then read a busy account's every row to find one.

-- The time that money, windows and schedules go by.
CREATE FUNCTION clock() RETURNS timestamptz LANGUAGE sql STABLE RETURN now();

CREATE FUNCTION this_month() RETURNS date LANGUAGE sql STABLE
RETURN date_trunc('month', clock() AT TIME ZONE 'UTC')::date;

-- Copied from the configuration at each start. A plan that was removed there stays for the accounts on it.
CREATE TABLE plans (
    name          text PRIMARY KEY,
    included      bigint NOT NULL,
    credit_line   bigint NOT NULL,
    price_percent int NOT NULL,
    tools         text[], -- null: all
    models        text[],
    -- The most that it has ever given, so that `verify` does not take a lowered plan for an overspend.
    highest_included    bigint NOT NULL,
    highest_credit_line bigint NOT NULL
);

CREATE TABLE accounts (
    id                 uuid PRIMARY KEY,
    name               text NOT NULL,
    external_id        text UNIQUE,
    stripe_customer_id text UNIQUE,
    plan               text REFERENCES plans,
    price_percent      int,
    spending_limit     bigint,
    suspended          boolean NOT NULL DEFAULT false,
    has_payment_method boolean NOT NULL DEFAULT false,
    payment_failed     boolean NOT NULL DEFAULT false,
    has_user_limits    boolean NOT NULL DEFAULT false, -- user_months is kept only then
    created_at         timestamptz NOT NULL DEFAULT clock(),
    unblocked_at       timestamptz,                    -- when money last came, or a plan or limit changed

    credit             bigint NOT NULL DEFAULT 0,      -- below zero while the credit line is in use
    month              date NOT NULL DEFAULT this_month(),
    granted            bigint NOT NULL DEFAULT 0,      -- the month's allowance, used or not
    allowance          bigint NOT NULL DEFAULT 0,      -- the unused part
    spent              bigint NOT NULL DEFAULT 0,
    held               bigint NOT NULL DEFAULT 0,
    -- The same for the month before, which holds that were made in it still count against.
    last_allowance     bigint NOT NULL DEFAULT 0,
    last_spent         bigint NOT NULL DEFAULT 0,
    last_held          bigint NOT NULL DEFAULT 0,

    open_turns         int NOT NULL DEFAULT 0,
    running_turns      int NOT NULL DEFAULT 0,
    -- What the feed was last told, so that it hears of each crossing once.
    balance_is_low     boolean NOT NULL DEFAULT true,
    limit_percent      int NOT NULL DEFAULT 0,
    -- For `verify` too: the widest line of any earlier plan, and what was spent or held when the limit was set.
    earlier_credit_line bigint NOT NULL DEFAULT 0,
    before_limit       bigint NOT NULL DEFAULT 0,

    CONSTRAINT nothing_below_zero CHECK (least(allowance, held, last_allowance, last_held) >= 0)
) WITH (fillfactor = 50);

CREATE TABLE users (
    account_id     uuid NOT NULL REFERENCES accounts,
    id             uuid NOT NULL,
    name           text NOT NULL,
    external_id    text,
    permissions    text[] NOT NULL,
    spending_limit bigint,
    disabled       boolean NOT NULL DEFAULT false,
    vault_bytes    bigint NOT NULL DEFAULT 0,
    created_at     timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (account_id, id),
    UNIQUE (external_id, account_id)
);

CREATE TABLE api_keys (
    account_id  uuid NOT NULL,
    user_id     uuid NOT NULL,
    id          uuid NOT NULL,
    hash        text NOT NULL UNIQUE, -- SHA-256 of a random key, which is never stored
    hint        text NOT NULL,
    name        text NOT NULL,
    scopes      text[],               -- null: all
    permissions text[],               -- null: all of the user's
    revoked     boolean NOT NULL DEFAULT false,
    created_at  timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (account_id, user_id, id),
    FOREIGN KEY (account_id, user_id) REFERENCES users
);

-- The user behind a credential, or a null row once it is revoked. A token has no key.
CREATE FUNCTION active_user(account uuid, who uuid, key uuid) RETURNS users LANGUAGE plpgsql STABLE AS $$
DECLARE u users;
BEGIN
    SELECT * INTO u FROM users
    WHERE account_id = account AND id = who AND NOT disabled
      AND (key IS NULL OR (SELECT NOT k.revoked FROM api_keys k WHERE (k.account_id, k.user_id, k.id) = (account, who, key)));
    RETURN u;
END $$;

CREATE FUNCTION plan_of(a accounts) RETURNS plans LANGUAGE plpgsql STABLE AS $$
DECLARE p plans;
BEGIN
    IF a.plan IS NOT NULL THEN
        SELECT * INTO p FROM plans WHERE name = a.plan;
    END IF;
    RETURN p;
END $$;

-- Saves what the operator, or Stripe, has changed about a locked account.
CREATE FUNCTION save_terms(a accounts) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE accounts was SET
        plan = a.plan, spending_limit = a.spending_limit, price_percent = a.price_percent, suspended = a.suspended,
        has_payment_method = a.has_payment_method, payment_failed = a.payment_failed,
        earlier_credit_line = greatest(earlier_credit_line, (plan_of(was)).highest_credit_line),
        before_limit = CASE WHEN spending_limit IS DISTINCT FROM a.spending_limit THEN spent + held ELSE before_limit END
    WHERE id = a.id;
END $$;

-- Finds the account with this external id, or makes one with its first user.
CREATE FUNCTION open_account(account accounts, founder users) RETURNS uuid LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO accounts (id, name, external_id, stripe_customer_id, plan)
    VALUES (account.id, account.name, account.external_id, account.stripe_customer_id, account.plan)
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        INSERT INTO users (account_id, id, name, external_id, permissions)
        VALUES (account.id, founder.id, founder.name, founder.external_id, '{*}');
    END IF;
    RETURN (SELECT id FROM accounts WHERE id = account.id OR external_id = account.external_id);
END $$;

-- Writers leave `position` empty. Readers number what has been committed (number_events), so a slow commit can
-- never land behind a cursor.
CREATE TABLE events (
    id         bigint GENERATED ALWAYS AS IDENTITY,
    position   bigint,
    account_id uuid NOT NULL,
    at         timestamptz NOT NULL DEFAULT clock(),
    type       text NOT NULL,
    data       jsonb NOT NULL
);
CREATE UNIQUE INDEX events_in_order ON events (position, id);
CREATE SEQUENCE event_positions;

CREATE FUNCTION number_events(most int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE numbered int;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('earmark.events'));
    UPDATE events SET position = next.position
    FROM (
        SELECT id, nextval('event_positions') AS position
        FROM (SELECT id FROM events WHERE position IS NULL ORDER BY position, id LIMIT most) oldest
    ) next
    WHERE events.position IS NULL AND events.id = next.id;
    GET DIAGNOSTICS numbered = ROW_COUNT;
    RETURN numbered;
END $$;

CREATE FUNCTION announce(account uuid, type text, data jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO events (account_id, type, data) VALUES (account, type, data);
END $$;

-- How far each webhook has come, and until when one replica has the right to deliver to it.
CREATE TABLE webhook_cursors (
    name          text PRIMARY KEY,
    position      bigint NOT NULL,
    failures      int NOT NULL DEFAULT 0,
    claimed_until timestamptz NOT NULL DEFAULT now()
);
