import type { BlockReason, RequiredAction } from "@earmark/client";

export const REASONS: Record<BlockReason, string> = {
  unspecified: "Billing needs your attention",
  account_suspended: "This account is suspended",
  plan_upgrade_required: "Your plan does not include this",
  turn_limit_reached: "This message reached its cost limit",
  spending_limit_reached: "This month’s spending limit is reached",
  payment_failed: "Your last payment failed",
  payment_method_missing: "A payment method is needed",
  insufficient_credits: "You are out of credit",
  credits_held: "Your credit is reserved for other work",
};

/** A heading for each remedy, and what to do where it cannot be done on the page. */
export const ACTIONS: Record<RequiredAction, [title: string, advice: string]> = {
  unspecified: ["Check your account", "Ask your administrator for help."],
  contact_support: ["Contact support", "Only support can lift a suspension."],
  upgrade_plan: ["Upgrade your plan", "Ask your administrator to change your plan."],
  raise_turn_limit: ["Raise the cost limit", "Send the message again with a higher limit."],
  raise_spending_limit: [
    "Raise the spending limit",
    "Ask your administrator to raise the limit, or wait for next month.",
  ],
  update_payment_method: ["Update your payment method", "Ask your administrator how to settle the open invoice."],
  add_payment_method: ["Add a payment method", "Ask your administrator to put a payment method on file."],
  top_up_credits: ["Add credit", "Ask your administrator to add credit."],
  retry_later: ["Try again in a moment", "The credit is free again as soon as your other work ends."],
};
