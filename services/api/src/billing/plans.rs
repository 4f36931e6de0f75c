use earmark_proto::{ListPlansResponse, Plan, StringList};
use serde_json::{Value, json};

use crate::app::App;
use crate::error::Result;

/// Copies the configured plans to the database, where holds are checked against them.
pub async fn publish(app: &App) -> Result<()> {
    let rows = app.config.plans.iter().map(|(name, plan)| {
        json!({
            "name": name, "included": plan.included.0, "credit_line": plan.credit_line.0,
            "highest_included": plan.included.0, "highest_credit_line": plan.credit_line.0,
            "price_percent": plan.price_percent, "tools": plan.tools, "models": plan.models,
        })
    });
    let sql = "INSERT INTO plans SELECT * FROM jsonb_populate_recordset(NULL::plans, $1)
               ON CONFLICT (name) DO UPDATE SET (included, credit_line, price_percent, tools, models) =
                   (excluded.included, excluded.credit_line, excluded.price_percent, excluded.tools, excluded.models),
                   highest_included = greatest(plans.highest_included, excluded.included),
                   highest_credit_line = greatest(plans.highest_credit_line, excluded.credit_line)";
    app.db.execute(sql, &[&rows.collect::<Value>()]).await
}

pub fn list(app: &App) -> ListPlansResponse {
    let checkout = app.config.stripe.is_some();
    let plans = app.config.plans.iter().map(|(name, plan)| Plan {
        name: name.clone(),
        included_micros: plan.included.0.0,
        credit_line_micros: plan.credit_line.0.0,
        price_percent: plan.price_percent,
        tools: plan.tools.clone().map(|values| StringList { values }),
        models: plan.models.clone().map(|values| StringList { values }),
        for_sale: checkout && plan.stripe_price.is_some(),
    });
    ListPlansResponse { plans: plans.collect(), checkout }
}
