// One account's money, as the documentation describes it. It derives every total from the holds and months.

export const PLANS = {
  free: { included: 6000, creditLine: 0, percent: 100, tools: false, largeModel: false },
  pro: { included: 20_000, creditLine: 0, percent: 67, tools: true, largeModel: true },
  postpaid: { included: 2000, creditLine: 8000, percent: 150, tools: true, largeModel: true },
};
const NO_PLAN = { included: 0, creditLine: 0, percent: 100, tools: true, largeModel: true };

export interface Settings {
  plan: keyof typeof PLANS | null;
  spendingLimitMicros: number | null;
  pricePercent: number | null;
  suspended: boolean;
  hasPaymentMethod: boolean;
  paymentFailed: boolean;
}

export interface Hold {
  id: string;
  stage: "reservation" | "authorized" | "running";
  month: number;
  amount: number;
  charged: number;
  /** In hours. A running turn has none. */
  expires?: number;
  user?: number;
  maxCharge?: number;
}

export interface Need {
  least: number;
  wanted?: number;
  /** Makes do with what other holds leave. */
  partial?: boolean;
  feature?: "tools" | "largeModel";
}

interface Month {
  granted: number;
  allowance: number;
  /** The last entry is for reservations, which have no user. */
  spent: [number, number, number];
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

export class Books {
  settings: Settings = {
    plan: null,
    spendingLimitMicros: null,
    pricePercent: null,
    suspended: false,
    hasPaymentMethod: false,
    paymentFailed: false,
  };
  userLimits: (number | null)[] = [null, null];
  credit = 0;
  hour = 0;
  holds: Hold[] = [];
  /** By turn or reservation. */
  charges: Record<string, number> = {};
  private months: Month[] = [{ granted: 0, allowance: 0, spent: [0, 0, 0] }];

  copy(): Books {
    return Object.assign(new Books(), structuredClone(this));
  }

  get month(): number {
    return this.months.length - 1;
  }

  get percent(): number {
    return this.settings.pricePercent ?? this.plan.percent;
  }

  /** What `GET /v1/billing/balance` should say. */
  balance(): Record<string, string> {
    const { allowance, spent } = this.months[this.month];
    const held = this.held(this.month) + this.uncovered(this.month - 1);
    const figures = {
      balanceMicros: allowance + this.credit,
      heldMicros: held,
      availableMicros: allowance + this.credit + this.creditLine - held,
      allowanceMicros: allowance,
      creditLineMicros: this.creditLine,
      spentMicros: sum(spent),
    };
    return Object.fromEntries(Object.entries(figures).map(([name, micros]) => [name, `${micros}`]));
  }

  /** Grows a hold to meet a need, or gives the reason why it cannot. */
  grow(hold: Hold, { least, wanted = least, partial, feature }: Need): string | undefined {
    if (this.settings.suspended) return "account_suspended";
    if (feature && !this.plan[feature]) return "plan_upgrade_required";

    const { allowance, spent } = this.months[hold.month];
    const others = (user?: number): number => this.held(hold.month, user) - hold.amount;
    const accountLimit = (this.settings.spendingLimitMicros ?? Infinity) - sum(spent);
    const userLimit = hold.user === undefined ? Infinity : (this.userLimits[hold.user] ?? Infinity) - spent[hold.user];
    const funds = allowance + this.credit + this.creditLine;
    const otherMonth = this.uncovered(hold.month === this.month ? this.month - 1 : this.month);
    const alone = Math.min(wanted, hold.maxCharge ?? Infinity, accountLimit, userLimit, funds);
    const now = Math.min(alone, accountLimit - others(), userLimit - others(hold.user), funds - others() - otherMonth);

    // What is already held is safe from whatever has happened since.
    if (hold.amount > 0 && hold.amount >= Math.max(least, alone)) return undefined;
    if ((hold.maxCharge ?? Infinity) < least) return "turn_limit_reached";
    if (Math.min(accountLimit, userLimit) < least) return "spending_limit_reached";
    if (funds < least) return this.whyNoFunds();
    if (Math.max(now, hold.amount) < (partial ? least : alone)) return "credits_held";
    hold.amount = Math.max(now, hold.amount);
    if (!this.holds.includes(hold)) this.holds.push(hold);
    return undefined;
  }

  settle(hold: Hold): void {
    const month = this.months[hold.month];
    const covered = Math.min(hold.charged, month.allowance);
    month.allowance -= covered;
    month.spent[hold.user ?? 2] += hold.charged;
    this.credit -= hold.charged - covered;
    if (hold.charged > 0) this.charges[hold.id] = hold.charged;
    this.holds = this.holds.filter((other) => other !== hold);
    this.followPlan();
  }

  /** A larger plan adds the difference. A smaller one takes back only what is neither spent nor held. */
  followPlan(): void {
    const month = this.months[this.month];
    const free = Math.max(month.allowance - this.held(this.month), 0);
    const change = Math.max(this.plan.included - month.granted, -free);
    month.granted += change;
    month.allowance += change;
  }

  passTime(hour: number, newMonth: boolean): void {
    this.hour = hour;
    if (newMonth) this.months.push({ granted: 0, allowance: 0, spent: [0, 0, 0] });
    this.holds = this.holds.filter(({ expires = Infinity }) => expires > hour);
    this.followPlan();
  }

  private get plan(): typeof NO_PLAN {
    return this.settings.plan ? PLANS[this.settings.plan] : NO_PLAN;
  }

  private get creditLine(): number {
    return this.settings.hasPaymentMethod && !this.settings.paymentFailed ? this.plan.creditLine : 0;
  }

  private held(month: number, user?: number): number {
    const holds = this.holds.filter((hold) => hold.month === month && (user === undefined || hold.user === user));
    return sum(holds.map(({ amount }) => amount));
  }

  /** The part of a month's holds that would draw on credit. */
  private uncovered(month: number): number {
    return Math.max(this.held(month) - (this.months[month]?.allowance ?? 0), 0);
  }

  private whyNoFunds(): string {
    if (this.plan.creditLine === 0 || this.creditLine > 0) return "insufficient_credits";
    return this.settings.paymentFailed ? "payment_failed" : "payment_method_missing";
  }
}
