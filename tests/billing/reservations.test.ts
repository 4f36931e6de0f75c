import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { reserve } from "../support/billing.ts";
import { ADMIN_KEY, earmarkForFile, times, until } from "../support/vitest.ts";

const earmark = await earmarkForFile();
const change = ({ reservationId }, action, body = {}) =>
  earmark.admin.post(`/v1/billing/reservations/${reservationId}/${action}`, body);
const refusal = ({ status, body }) => [status, body.error?.code];

async function held(amount, more) {
  const user = await earmark.account({ credits: 1000 });
  return { user, reservation: (await reserve(earmark, user, amount, more)).body };
}

test("reserve, extend and settle over HTTP", async () => {
  const { user, reservation } = await held(300, { name: "render" });
  expect(reservation).toMatchObject({ accountId: user.accountId, state: "held", heldMicros: "300", name: "render" });
  expect(Date.parse(reservation.expiresAt)).toBeGreaterThan(Date.now());

  const extended = await change(reservation, "extend", { amountMicros: 200, idempotencyKey: "more" });
  expect(extended.body.heldMicros).toBe("500");
  expect(await user.balance()).toEqual({ balance: 1000, held: 500, available: 500 });

  const settled = await change(reservation, "settle", { amountMicros: 450 });
  expect(settled.body).toMatchObject({ state: "settled", heldMicros: "0", chargedMicros: "450" });
  expect(await user.balance()).toEqual({ balance: 550, held: 0, available: 550 });
  expect((await user.ok("GET", "/v1/billing/usage")).records).toMatchObject([
    { kind: "reservation", name: "render", turnId: reservation.reservationId, chargedMicros: "450" },
  ]);
});

test("reserve, extend, settle, release and a block over gRPC", async () => {
  const user = await earmark.account({ credits: 1000 });
  const grpc = earmark.grpc(ADMIN_KEY);
  const request = (amountMicros) => ({ accountId: user.accountId, amountMicros, idempotencyKey: randomUUID() });
  const call = (action, fields) => grpc.call(`BillingService/${action}Reservation`, fields);

  const [first, second] = [await call("Create", request(300)), await call("Create", request(100))];
  const { reservationId } = first;
  expect((await call("Extend", { reservationId, ...request(50) })).heldMicros).toBe("350");
  expect((await call("Settle", { reservationId, amountMicros: 320 })).state).toBe("RESERVATION_STATE_SETTLED");
  expect((await call("Release", { reservationId: second.reservationId })).state).toBe("RESERVATION_STATE_RELEASED");
  expect((await grpc.failure("BillingService/CreateReservation", request(681))).detail).toMatchObject({
    reason: "BLOCK_REASON_INSUFFICIENT_CREDITS",
    requiredMicros: "681",
    availableMicros: "680",
    turnId: "",
  });
});

test("each call counts once, however often it arrives", async () => {
  const user = await earmark.account({ credits: 1000 });
  const thrice = async (send) => {
    const replies = await times(3, send);
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
    return replies[0].body;
  };
  const reservation = await thrice(() => reserve(earmark, user, 100, { idempotencyKey: "job" }));
  await thrice(() => change(reservation, "extend", { amountMicros: 100, idempotencyKey: "more" }));
  expect((await user.balance()).held).toBe(200);
  await thrice(() => change(reservation, "settle", { amountMicros: 150 }));
  const other = (await reserve(earmark, user, 100)).body;
  await thrice(() => change(other, "release"));
  expect(await user.charges()).toMatchObject([{ amountMicros: "-150", reference: reservation.reservationId }]);
  expect(await user.balance()).toEqual({ balance: 850, held: 0, available: 850 });
});

test("a key with other content conflicts, and an ended reservation stays as it is", async () => {
  const { user, reservation } = await held(100, { idempotencyKey: "job" });
  expect(refusal(await reserve(earmark, user, 101, { idempotencyKey: "job" }))).toEqual([409, "idempotency_conflict"]);
  expect(refusal(await change(reservation, "settle", { amountMicros: 101 }))).toEqual([400, "invalid_argument"]);
  await change(reservation, "settle", { amountMicros: 100 });
  expect([
    refusal(await change(reservation, "settle", { amountMicros: 99 })),
    refusal(await change(reservation, "release")),
    refusal(await change(reservation, "extend", { amountMicros: 1, idempotencyKey: "more" })),
  ]).toEqual([
    [409, "idempotency_conflict"],
    [409, "invalid_state"],
    [409, "invalid_state"],
  ]);
  expect((await user.balance()).balance).toBe(900);
});

test("a settlement and a release that race have one winner", async () => {
  await times(10, async () => {
    const { user, reservation } = await held(100);
    const replies = await Promise.all([
      change(reservation, "settle", { amountMicros: 60 }),
      change(reservation, "release"),
    ]);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
    expect(await user.balance()).toMatchObject({ balance: replies[0].status === 200 ? 940 : 1000, held: 0 });
  });
});

test("concurrent reservations never hold more than the funds, and a refused extension keeps its hold", async () => {
  const user = await earmark.account({ credits: 1000 });
  const granted = (await times(30, () => reserve(earmark, user, 100))).filter(({ status }) => status === 200);
  expect(granted).toHaveLength(10);
  const extended = await change(granted[0].body, "extend", { amountMicros: 901, idempotencyKey: "more" });
  expect([extended.status, extended.body.reason]).toEqual([402, "insufficient_credits"]);
  expect(await user.balance()).toEqual({ balance: 1000, held: 1000, available: 0 });
});

test("bad input is refused by name and holds nothing", async () => {
  const { user, reservation } = await held(100);
  const stranger = await earmark.account();
  const cases = [
    [reserve(earmark, user, 0), 400, /amountMicros/],
    [reserve(earmark, user, -5), 400, /amountMicros/],
    [reserve(earmark, user, 0, { amountMicros: "9223372036854775807" }), 400, /amountMicros/],
    [reserve(earmark, user, 5, { idempotencyKey: "" }), 400, /idempotencyKey/],
    [reserve(earmark, user, 5, { ttlSeconds: 8 * 86_400 }), 400, /ttlSeconds/],
    [reserve(earmark, user, 5, { accountId: randomUUID() }), 404, /account/],
    [change(reservation, "settle"), 400, /amountMicros/],
    [change(reservation, "settle", { amountMicros: -1 }), 400, /amountMicros/],
    [change(reservation, "extend", { amountMicros: 5 }), 400, /idempotencyKey/],
    [change(reservation, "release", { accountId: stranger.accountId }), 404, /reservation/],
    [change({ reservationId: randomUUID() }, "release"), 404, /reservation/],
    [user.post(`/v1/billing/reservations/${reservation.reservationId}/release`), 403, /admin/],
  ];
  for (const [reply, status, cause] of cases) {
    expect(await reply).toMatchObject({ status, body: { error: { message: expect.stringMatching(cause) } } });
  }
  expect((await user.balance()).held).toBe(100);
});

test("a reservation expires for free, and extending renews its time", async () => {
  const { user, reservation } = await held(100, { ttlSeconds: 3600 });
  const renewed = (await reserve(earmark, user, 200, { ttlSeconds: 3600 })).body;
  await earmark.database.advanceClock(2400);
  await change(renewed, "extend", { amountMicros: 1, idempotencyKey: "more" });
  await earmark.database.advanceClock(2400);
  await until(async () => (await user.balance()).held === 201);
  expect(refusal(await change(reservation, "settle", { amountMicros: 100 }))).toEqual([409, "invalid_state"]);
  expect((await change(reservation, "release")).body.state).toBe("expired");
  expect(await user.charges()).toEqual([]);
});
