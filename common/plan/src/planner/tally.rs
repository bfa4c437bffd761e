use leasehold_world::{fidelity::Tier, limits::TIERS};

/// How many of something stand at each tier above off.
///
/// Each tier has all of the one below, so the highest is the lowest tier that has all that was asked for.
#[derive(Default)]
pub struct Tally([u32; TIERS]);

impl Tally {
    pub fn count(&mut self, tier: Tier, more: bool) {
        let count = &mut self.0[tier.index()];
        *count = if more { *count + 1 } else { count.saturating_sub(1) };
    }

    pub fn highest(&self) -> Tier {
        self.highest_where(|_| true)
    }

    pub fn highest_where(&self, will_do: impl Fn(Tier) -> bool) -> Tier {
        let mut tiers = (1..TIERS as u8).rev().map(Tier);
        tiers.find(|tier| self.0[tier.index()] > 0 && will_do(*tier)).unwrap_or(Tier::OFF)
    }
}
