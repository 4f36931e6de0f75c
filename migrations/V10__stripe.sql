-- What Earmark knows of Stripe. The api fetches first and then sends one of these commands, so no lock is held
-- across a call to Stripe.

-- A ticket is drawn before each fetch. A reading under a lower ticket than the stored one is dropped: if it saw
-- a later change after all, that change has an event of its own.
CREATE SEQUENCE stripe_tickets;

CREATE TABLE stripe_customers (
    account_id      uuid PRIMARY KEY REFERENCES accounts,
    ticket          bigint NOT NULL DEFAULT 0,
    subscribed_plan text REFERENCES plans,
    plan_before     text REFERENCES plans, -- what the account returns to when its subscription ends
    past_due        boolean NOT NULL DEFAULT false
);

-- Each Checkout and invoice that was credited.
CREATE TABLE stripe_payments (
    account_id uuid NOT NULL REFERENCES accounts,
    id         text NOT NULL,
    micros     bigint NOT NULL,
    reversed   bigint NOT NULL DEFAULT 0 CHECK (reversed BETWEEN 0 AND micros),
    ticket     bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (account_id, id)
);

-- In the order in which an invoice can pass through them.
CREATE TYPE invoice_state AS ENUM ('due', 'open', 'failed', 'void', 'paid');

CREATE TABLE stripe_invoices (
    account_id uuid NOT NULL REFERENCES accounts,
    month      date NOT NULL, -- the month in which it is sent
    customer   text NOT NULL,
    micros     bigint NOT NULL CHECK (micros > 0),
    id         text UNIQUE,   -- Stripe's. The first draft to be stored is the only one that is ever filled in.
    state      invoice_state NOT NULL DEFAULT 'due',
    next_look  timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (account_id, month)
);
CREATE INDEX unsettled_invoices ON stripe_invoices (next_look) WHERE state < 'void';

-- Months whose invoices have all been drawn up, so that accounts are searched once a month.
CREATE TABLE invoiced_months (month date PRIMARY KEY);

CREATE FUNCTION has_failed_payment(account uuid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM stripe_customers WHERE account_id = account AND past_due)
    OR EXISTS (SELECT FROM stripe_invoices WHERE account_id = account AND state = 'failed');

-- Replies with the account's customer, which is this one unless another came first.
CREATE FUNCTION do_link_customer(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    UPDATE accounts SET stripe_customer_id = c->>'customer' WHERE id = a.id AND stripe_customer_id IS NULL;
    RETURN ok(to_jsonb(coalesce(a.stripe_customer_id, c->>'customer')));
END $$;

-- The plan moves only when the subscription does, so one that the operator sets in between stays.
CREATE FUNCTION do_sync_customer(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE s stripe_customers; subscribed text := c->>'plan';
BEGIN
    INSERT INTO stripe_customers (account_id) VALUES (a.id) ON CONFLICT DO NOTHING;
    SELECT * INTO s FROM stripe_customers WHERE account_id = a.id;
    IF s.ticket >= (c->'ticket')::bigint OR a.stripe_customer_id IS DISTINCT FROM c->>'customer' THEN
        RETURN ok();
    END IF;
    IF subscribed IS DISTINCT FROM s.subscribed_plan THEN
        IF subscribed IS NOT NULL AND a.plan IS DISTINCT FROM s.subscribed_plan AND NOT coalesce(c->'for_sale' ? a.plan, false) THEN
            s.plan_before := a.plan;
        END IF;
        IF subscribed IS NOT NULL OR a.plan = s.subscribed_plan THEN
            a.plan := coalesce(subscribed, s.plan_before);
        END IF;
        IF subscribed IS NULL THEN
            s.plan_before := NULL;
        END IF;
    END IF;
    UPDATE stripe_customers
    SET ticket = (c->'ticket')::bigint, subscribed_plan = subscribed, plan_before = s.plan_before, past_due = (c->'past_due')::boolean
    WHERE account_id = a.id;
    UPDATE accounts SET stripe_customer_id = NULL WHERE id = a.id AND (c->'deleted')::boolean;
    RETURN do_update_account(a, jsonb_build_object(
        'has_payment_method', c->'has_payment_method', 'payment_failed', has_failed_payment(a.id)));
END $$;

CREATE FUNCTION credit_payment(a accounts, payment text, amount bigint) RETURNS accounts LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stripe_payments (account_id, id, micros) VALUES (a.id, payment, amount) ON CONFLICT DO NOTHING;
    RETURN CASE WHEN FOUND THEN add_funds(a, 'payment', amount, payment) ELSE a END;
END $$;

CREATE FUNCTION do_credit_payment(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    PERFORM credit_payment(a, c->>'id', (c->'micros')::bigint);
    RETURN ok();
END $$;

-- Brings what has been taken back of a payment to the share `returned` of `paid`. Both include tax; credit does not.
CREATE FUNCTION do_reverse_payment(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE p stripe_payments; total bigint;
BEGIN
    SELECT * INTO p FROM stripe_payments WHERE (account_id, id) = (a.id, c->>'id') AND ticket < (c->'ticket')::bigint;
    IF FOUND THEN
        total := least(p.micros, div(p.micros * (c->'returned')::numeric, (c->'paid')::numeric));
        UPDATE stripe_payments SET reversed = total, ticket = (c->'ticket')::bigint WHERE (account_id, id) = (a.id, p.id);
        PERFORM add_funds(a, 'refund', p.reversed - total, format('%s/%s', p.id, c->'ticket'));
    END IF;
    RETURN ok();
END $$;

-- The debt from before this month that no invoice covers yet, rounded down to what Stripe can charge.
-- Without a credit line, a debt that a refund or dispute may have left is not charged to the card again.
CREATE FUNCTION debt_to_invoice(a accounts, step bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    drawn_this_month bigint := CASE WHEN a.month >= this_month() THEN a.spent - (a.granted - a.allowance) ELSE 0 END;
    invoiced bigint := (SELECT coalesce(sum(micros), 0) FROM stripe_invoices WHERE account_id = a.id AND state < 'void');
BEGIN
    IF a.stripe_customer_id IS NULL
        OR EXISTS (SELECT FROM stripe_invoices WHERE account_id = a.id AND month >= this_month())
        OR (coalesce((plan_of(a)).credit_line, 0) = 0 AND EXISTS (SELECT FROM stripe_payments WHERE account_id = a.id AND reversed > 0))
    THEN
        RETURN 0;
    END IF;
    RETURN greatest(-a.credit - drawn_this_month - invoiced, 0) / step * step;
END $$;

CREATE FUNCTION accounts_to_invoice(step bigint) RETURNS SETOF uuid LANGUAGE plpgsql AS $$
DECLARE current_month date := this_month();
BEGIN
    IF NOT EXISTS (SELECT FROM invoiced_months WHERE month = current_month) THEN
        RETURN QUERY SELECT id FROM accounts a WHERE credit < 0 AND debt_to_invoice(a, step) > 0;
        IF NOT FOUND THEN
            INSERT INTO invoiced_months VALUES (current_month) ON CONFLICT DO NOTHING;
        END IF;
    END IF;
END $$;

CREATE FUNCTION do_draw_up_invoice(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stripe_invoices (account_id, month, customer, micros)
    SELECT a.id, this_month(), a.stripe_customer_id, debt FROM debt_to_invoice(a, (c->'step')::bigint) debt WHERE debt > 0;
    RETURN ok();
END $$;

-- An invoice only moves forward, so readings of it need no ticket. One that is with Stripe is looked at daily,
-- in case a webhook is lost.
CREATE FUNCTION do_advance_invoice(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE i stripe_invoices;
BEGIN
    UPDATE stripe_invoices SET state = greatest(state, (c->>'state')::invoice_state), next_look = clock() + interval '1 day'
    WHERE (account_id, month) = (a.id, (c->>'month')::date)
    RETURNING * INTO i;
    IF i.state = 'paid' THEN
        a := credit_payment(a, i.id, i.micros);
    END IF;
    IF i.state = 'open' THEN
        RETURN ok();
    END IF;
    RETURN do_update_account(a, jsonb_build_object('payment_failed', has_failed_payment(a.id)));
END $$;
