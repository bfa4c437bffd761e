use super::*;

/// Its participant tries to change demand, and writes down what came of that.
#[derive(Clone, Default)]
struct Meddler(Arc<Mutex<Option<(Scope, Demand)>>>, Arc<Mutex<Vec<ScopeError>>>);

impl Participant for Meddler {
    type Config = ();

    async fn prepare(&mut self, _: &Node) -> Result<(), Failure> {
        let Some((scope, mut demand)) = self.0.lock().unwrap().take() else { return Ok(()) };
        let other = need("other", Capabilities::FULL);
        let refusals = [scope.demand(other.clone()).await.err(), demand.update(other).await.err()];
        demand.release();
        self.1.lock().unwrap().extend(refusals.into_iter().flatten());
        *self.0.lock().unwrap() = Some((scope, demand));
        sleep(Duration::from_secs(20)).await;
        Ok(())
    }
}

impl Game for Meddler {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = r#"
        region = [{ name = "own", profile = "p", areas = [] }, { name = "other", areas = [] }]
        [[profile]]
        id = "p"
        participant = [
          { slot = "a", type = "meddler", scope = "region", settings = [{ tiers = ["represented", "background", "enterable", "full"] }] },
        ]"#;

    type Terrain = ();
    type Public = ();
    type Private = ();
    type Input = ();
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn register(&self, registry: &mut Registry) {
        let shared = self.clone();
        registry.participant("meddler", move |_, ()| shared.clone());
    }
}

#[test]
fn a_participant_cannot_change_demand_and_its_release_waits_for_the_transition() {
    let game = Meddler::default();
    simulate(game.clone(), 0, async |cluster| {
        let world = World::start(cluster, 1).await;
        let (scope, lent) = (world.scope(), world.scope());
        let held = ready(&lent, need("other", Capabilities::BACKGROUND)).await;
        *game.0.lock().unwrap() = Some((lent, held));
        let own = scope.demand(need("own", Capabilities::FULL)).await.unwrap();
        sleep(Duration::from_secs(15)).await;
        assert_eq!(*game.1.lock().unwrap(), [ScopeError::InsideParticipant, ScopeError::InsideParticipant]);
        assert_eq!(world.tiers("other").await, "background");
        await_ready(&own).await;
        world.await_tiers("other", "").await;
    });
}
