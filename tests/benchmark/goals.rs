//! What Leasehold aims at, beside what was measured.

#[derive(Clone, Copy)]
pub enum Aim {
    /// This many times the peer's figure, or more.
    Times(f64),
    /// This many times the peer's figure, or less.
    Within(f64),
    /// In the figure's own unit.
    Under(f64),
}

pub struct Goal {
    pub work: &'static str,
    pub unit: &'static str,
    pub ours: f64,
    /// The peer's name and figure, if it was run.
    pub peer: Option<(&'static str, f64)>,
    pub aim: Aim,
}

impl Goal {
    pub fn under(work: &'static str, ours: f64, limit: f64, unit: &'static str) -> Self {
        Self { work, unit, ours, peer: None, aim: Aim::Under(limit) }
    }

    fn row(&self) -> String {
        let Self { work, unit, ours, peer, aim } = *self;
        let ratio = peer.map(|(_, theirs)| ours / theirs);
        let (goal, is_met) = match aim {
            Aim::Times(least) => (format!("{least}x or more"), ratio.map(|ratio| ratio >= least)),
            Aim::Within(most) => (format!("{most}x or less"), ratio.map(|ratio| ratio <= most)),
            Aim::Under(limit) => (format!("under {limit} {unit}"), Some(ours < limit)),
        };
        let shown = |figure: f64| format!("{figure:.*} {unit}", if figure < 100.0 { 2 } else { 0 });
        format!(
            "| {work} | {} | {} | {} | {goal} | {} |",
            shown(ours),
            peer.map(|(name, theirs)| format!("{name}: {}", shown(theirs))).unwrap_or_default(),
            ratio.map(|ratio| format!("{ratio:.2}x")).unwrap_or_default(),
            is_met.map_or("no peer", |is_met| if is_met { "yes" } else { "**no**" }),
        )
    }
}

pub fn print(goals: &[Goal]) {
    if !goals.is_empty() {
        println!("\n| Work | Leasehold | Peer | Ratio | Goal | Met |\n| --- | --: | --: | --: | --- | --- |");
        goals.iter().for_each(|goal| println!("{}", goal.row()));
    }
}
