//! What tokens cost.

use earmark_proto::TokenUsage;
use serde::{Deserialize, Serialize};

use super::{Amount, Micros};

const PER_MILLION_AT_PERCENT: i128 = 1_000_000 * 100;

/// More than any call can use. A provider's report is held to it, so that no product overflows.
const MOST_TOKENS: i64 = 1_000_000_000;

/// Rates as the configuration writes them.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RateTable {
    input: Amount,
    cached_input: Option<Amount>,
    cache_write: Option<Amount>,
    output: Amount,
}

/// Micros for a million tokens of input, cached input, cache writes and output.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Rates([i64; 4]);

impl From<RateTable> for Rates {
    fn from(RateTable { input, cached_input, cache_write, output }: RateTable) -> Self {
        Self([input, cached_input.unwrap_or(input), cache_write.unwrap_or(input), output].map(|rate| rate.0.0))
    }
}

impl Rates {
    pub fn price(self, usage: &TokenUsage, percent: i32) -> Micros {
        let tokens = [usage.input_tokens, usage.cached_input_tokens, usage.cache_write_tokens, usage.output_tokens];
        let parts = tokens.into_iter().zip(self.0).map(|(tokens, rate)| product(tokens, rate, percent));
        Micros::rounded_up(parts.sum(), PER_MILLION_AT_PERCENT)
    }

    /// Nobody knows beforehand what the cache will do with a prompt.
    pub fn dearest_input(self) -> i64 {
        self.0[0].max(self.0[1]).max(self.0[2])
    }

    pub fn worst_case(self, prompt: i64, output: i64, percent: i32) -> Micros {
        let total = product(prompt, self.dearest_input(), percent) + product(output, self.0[3], percent);
        Micros::rounded_up(total, PER_MILLION_AT_PERCENT)
    }

    /// The longest output whose worst case `funds` cover, up to `most`.
    pub fn affordable_output(self, funds: Micros, prompt: i64, most: i64, percent: i32) -> i64 {
        let left = i128::from(funds.0) * PER_MILLION_AT_PERCENT - product(prompt, self.dearest_input(), percent);
        left.checked_div(product(1, self.0[3], percent)).map_or(most, |tokens| tokens.clamp(0, most.into()) as i64)
    }
}

fn product(tokens: i64, rate: i64, percent: i32) -> i128 {
    i128::from(tokens.clamp(0, MOST_TOKENS)) * i128::from(rate) * i128::from(percent)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_call_is_rounded_up_once() {
        let usage = TokenUsage { input_tokens: 1, cached_input_tokens: 1, cache_write_tokens: 1, output_tokens: 1 };
        assert_eq!(Rates([100_000; 4]).price(&usage, 100), Micros(1));
        assert_eq!(Rates([3_000_000, 300_000, 3_750_000, 15_000_000]).price(&usage, 50), Micros(12));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_call_within_its_lowered_cap_never_costs_more_than_the_funds(
            rates in prop::array::uniform4(0..100_000_000_i64),
            prompt in prop::array::uniform3(0..50_000_i64),
            spare in 0..1_000_000_i64,
            percent in 0..300,
        ) {
            let (rates, bound) = (Rates(rates), prompt.iter().sum());
            let funds = rates.worst_case(bound, 0, percent) + Micros(spare);
            let output_tokens = rates.affordable_output(funds, bound, 100_000, percent);
            let [input_tokens, cached_input_tokens, cache_write_tokens] = prompt;
            let usage = TokenUsage { input_tokens, cached_input_tokens, cache_write_tokens, output_tokens };
            prop_assert!(rates.price(&usage, percent) <= funds);
            prop_assert!(output_tokens == 100_000 || rates.worst_case(bound, output_tokens + 1, percent) > funds);
        }
    }
}
