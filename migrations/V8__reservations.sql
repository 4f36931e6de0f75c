-- Holds for the operator's own paid operations.

CREATE TABLE reservations (
    account_id uuid NOT NULL,
    id         uuid NOT NULL UNIQUE, -- derived from the account and the idempotency key
    name       text NOT NULL,
    state      text NOT NULL CHECK (state IN ('held', 'settled', 'released', 'expired')),
    amount     bigint NOT NULL,      -- as first asked
    extensions jsonb NOT NULL,       -- the amount for each idempotency key
    month      date NOT NULL,
    held       bigint NOT NULL,
    charged    bigint NOT NULL,
    ttl        interval NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (account_id, id),
    CONSTRAINT only_an_open_one_holds CHECK ((state = 'held') = (held > 0))
);
CREATE INDEX open_reservations ON reservations (expires_at) WHERE state = 'held';

CREATE FUNCTION reservation_reply(r reservations) RETURNS jsonb LANGUAGE sql STABLE
RETURN ok(jsonb_build_object(
    'reservationId', (r).id, 'accountId', (r).account_id, 'name', (r).name, 'state', (r).state,
    'heldMicros', (r).held, 'chargedMicros', (r).charged, 'expiresAt', (r).expires_at));

-- Grows a reservation and renews its expiry, which never passes the end of the month after its own.
CREATE FUNCTION grow_reservation(a accounts, r reservations, more bigint) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE block jsonb :=
    (room_for(a, plan_of(a), NULL, r.month, r.held, NULL, ROW(r.held + more, r.held + more, false, NULL, NULL))).block;
BEGIN
    IF block IS NOT NULL THEN
        RETURN blocked(block);
    END IF;
    PERFORM save_funds(hold(a, NULL, r.month, more));
    r.held := r.held + more;
    r.expires_at := least(clock() + r.ttl, (r.month + interval '50 days') AT TIME ZONE 'UTC');
    INSERT INTO reservations VALUES (r.*)
    ON CONFLICT (account_id, id) DO UPDATE SET held = r.held, extensions = r.extensions, expires_at = r.expires_at;
    RETURN reservation_reply(r);
END $$;

CREATE FUNCTION end_reservation(a accounts, r reservations, target text, charge bigint) RETURNS reservations LANGUAGE plpgsql AS $$
BEGIN
    PERFORM save_funds(settle(a, NULL, r.month, r.held, charge, r.id));
    IF target = 'settled' THEN
        PERFORM record_use(a.id, NULL, r.id, jsonb_build_object('kind', 'reservation', 'name', r.name, 'quantity', 1, 'charged', charge));
    END IF;
    UPDATE reservations SET state = target, held = 0, charged = charge WHERE (account_id, id) = (a.id, r.id) RETURNING * INTO r;
    RETURN r;
END $$;

CREATE FUNCTION do_reserve(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE r reservations; asked bigint := c->'amount';
BEGIN
    SELECT * INTO r FROM reservations WHERE (account_id, id) = (a.id, (c->>'id')::uuid);
    IF NOT FOUND THEN
        r := ROW(a.id, c->>'id', c->>'name', 'held', asked, '{}', a.month, 0, 0, make_interval(secs => (c->'seconds')::float8), NULL);
        RETURN grow_reservation(a, r, asked);
    ELSIF (r.amount, r.name) <> (asked, c->>'name') THEN
        RETURN refuse('idempotency_conflict', 'this idempotencyKey was used with other content');
    END IF;
    RETURN do_change_reservation(a, jsonb_build_object('id', r.id, 'change', 'expire'));
END $$;

-- The change is extend, settle, release, or expire, which does nothing before its time.
CREATE FUNCTION do_change_reservation(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE r reservations; change text := c->>'change'; asked bigint := c->>'amount'; earlier bigint;
BEGIN
    SELECT * INTO r FROM reservations WHERE (account_id, id) = (a.id, (c->>'id')::uuid);
    IF r.state = 'held' AND r.expires_at <= clock() THEN
        r := end_reservation(a, r, 'expired', 0);
    END IF;
    earlier := CASE change WHEN 'extend' THEN (r.extensions->(c->>'key'))::bigint WHEN 'settle' THEN CASE r.state WHEN 'settled' THEN r.charged END END;

    IF earlier <> asked THEN
        RETURN refuse('idempotency_conflict', format('this was already done with amountMicros %s', earlier));
    ELSIF earlier = asked OR change = 'expire' OR (change = 'release' AND r.state IN ('released', 'expired')) THEN
        RETURN reservation_reply(r);
    ELSIF r.state <> 'held' THEN
        RETURN refuse('invalid_state', format('the reservation is %s', r.state));
    ELSIF change = 'extend' THEN
        r.extensions := r.extensions || jsonb_build_object(c->>'key', asked);
        RETURN grow_reservation(a, r, asked);
    ELSIF change = 'release' THEN
        RETURN reservation_reply(end_reservation(a, r, 'released', 0));
    ELSIF asked > r.held THEN
        RETURN refuse('invalid_argument', format('amountMicros is more than the %s that are held; extend first', r.held));
    END IF;
    RETURN reservation_reply(end_reservation(a, r, 'settled', asked));
END $$;
