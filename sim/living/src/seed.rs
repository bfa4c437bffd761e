use leasehold_game::Random;
use leasehold_plan::Plan;
use rand::SeedableRng;

/// Numbers that follow from the world's seed and the arguments alone, whenever and wherever they are drawn.
pub(crate) fn random(plan: &Plan, purpose: &str, subject: &str, numbers: &[u64]) -> Random {
    let text = purpose.bytes().chain([0]).chain(subject.bytes()).map(u64::from);
    Random::seed_from_u64(digest(plan.seed, text.chain(numbers.iter().copied())))
}

pub(crate) fn digest(start: u64, words: impl Iterator<Item = u64>) -> u64 {
    words.fold(start, |state, word| {
        let spread = (state ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        spread ^ (spread >> 29)
    })
}
