//! Holds for the operator's own paid operations.

use earmark_proto::{ChangeReservationRequest, CreateReservationRequest, Phase, Reservation};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Micros, Place, patiently};
use crate::app::App;
use crate::chores;
use crate::error::{Result, invalid, label, not_found, required, within};
use crate::ids::{self, AccountId};

pub async fn create(app: &App, request: CreateReservationRequest) -> Result<Reservation> {
    let account = AccountId::parse(&request.account_id)?;
    let key = required("idempotencyKey", &request.idempotency_key)?;
    let seconds = match request.ttl_seconds {
        Some(seconds) => within("ttlSeconds", seconds, 1..=7 * 86_400)?.into(),
        None => app.config.turns.submit_window.as_secs_f64(),
    };
    let command = json!({
        "id": Uuid::new_v5(&account.0, key.as_bytes()),
        "name": if request.name.is_empty() { "reservation" } else { label("name", &request.name)? },
        "amount": Micros::amount("amountMicros", request.amount_micros)?,
        "seconds": seconds,
    });
    hold(app, Place::new(account, None, Phase::Authorizing), "reserve", command).await
}

pub async fn extend(app: &App, request: ChangeReservationRequest) -> Result<Reservation> {
    let amount = Micros::amount("amountMicros", request.amount_micros.unwrap_or_default())?;
    let key = required("idempotencyKey", &request.idempotency_key)?;
    change(app, &request, json!({"change": "extend", "amount": amount, "key": key})).await
}

pub async fn settle(app: &App, request: ChangeReservationRequest) -> Result<Reservation> {
    let amount =
        Micros::limit("amountMicros", request.amount_micros)?.ok_or_else(|| invalid("amountMicros is required"))?;
    change(app, &request, json!({"change": "settle", "amount": amount})).await
}

pub async fn release(app: &App, request: ChangeReservationRequest) -> Result<Reservation> {
    change(app, &request, json!({"change": "release"})).await
}

pub async fn expire(app: &'static App) -> Result<bool> {
    let sql = "SELECT account_id, jsonb_build_object('id', id, 'change', 'expire') FROM reservations
               WHERE state = 'held' AND expires_at <= clock()";
    chores::command_each(app, "change_reservation", sql, &[]).await
}

async fn change(app: &App, request: &ChangeReservationRequest, mut command: Value) -> Result<Reservation> {
    let id = ids::parse("reservationId", &request.reservation_id)?;
    let named = ids::optional(&request.account_id, AccountId::parse)?.map(|account| account.0);
    let sql = "SELECT account_id FROM reservations WHERE id = $1 AND ($2 IS NULL OR account_id = $2)";
    let account = app.db.rows(sql, &[&id, &named]).await?.first().ok_or_else(|| not_found("reservation"))?.get(0);
    command["id"] = json!(id);
    hold(app, Place::new(AccountId(account), None, Phase::Running), "change_reservation", command).await
}

async fn hold(app: &App, place: Place, name: &'static str, command: Value) -> Result<Reservation> {
    let mut patience = patiently();
    loop {
        let outcome = app.commands.run(place.account, name, &command).await;
        if !(patience.is_left() && patience.waits_after(&outcome).await) {
            return outcome.map_err(|failure| match failure.code() {
                None => place.explain(&app.config, failure),
                Some(_) => failure,
            });
        }
    }
}
