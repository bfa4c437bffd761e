//! A receiver that takes nothing holds up those who send to it, and theirs in turn.

use std::time::Duration;

use leasehold::{
    Address, ChunkContext, ChunkId, Context, Entry, EntryEvent, Game, ObjectId, Op, Outcome, Site, Wake,
};
use leasehold_testkit::simulate;
use leasehold_tests::until;
use leasehold_world::limits::INBOX_PARCELS;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

const SPRING: ChunkId = ChunkId::overworld(0, 0);
const RELAY: ChunkId = ChunkId::overworld(10, 0);
const SINK: ChunkId = ChunkId::overworld(20, 0);
/// The spring flows while this is set.
const TAP: ObjectId = ObjectId(1);
/// Each change of it is reported to the sink.
const BELL: ObjectId = ObjectId(2);
/// How many drops a chunk has sent or taken.
const COUNT: ObjectId = ObjectId(3);

struct River;

#[derive(Serialize, Deserialize)]
enum Word {
    Drop(u32),
    Hello,
}

fn count(cx: &mut Context<'_, River>) -> u32 {
    let next = cx.entry(COUNT).map_or(0, |entry| entry.value) + 1;
    assert!(cx.apply(Op::set(COUNT, next)).is_applied());
    next
}

impl Game for River {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = ();
    type Input = ();
    type Message = Word;
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        _: &EntryEvent,
        _: Option<&Entry>,
    ) {
        match object {
            TAP => self.timer(cx, Word::Hello),
            BELL => cx.send(SINK, &Word::Hello),
            _ => {}
        }
    }

    fn timer(&self, cx: &mut Context<'_, Self>, _: Word) {
        if cx.entry(TAP).is_some() {
            cx.set_timer("flow", Duration::from_millis(250), Wake::Yes, &Word::Hello);
            for _ in 0..500 {
                let number = count(cx);
                cx.send(RELAY, &Word::Drop(number));
            }
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, from: Address, word: Word) {
        let Word::Drop(number) = word else { return };
        assert_eq!(number, count(cx));
        if cx.unit() == RELAY.into() {
            cx.send(SINK, &word);
        } else if number % 100 == 1 {
            // Two full inboxes that write to each other.
            cx.send(from, &Word::Hello);
        }
    }
}

#[test]
fn a_full_inbox_holds_up_its_senders_and_loses_nothing() {
    simulate(River, 1, async |cluster| {
        let (coordinator, _worker, (_node, gateway)) =
            (cluster.start_coordinator(), cluster.start_worker(), cluster.start_gateway());
        let mut pipeline = cluster.pipeline(&gateway);
        let mut apply = async |chunk, op| {
            pipeline.submit(chunk, op, ());
            pipeline.next().await.unwrap().1
        };
        let waiting = async || cluster.store().counts().await.unwrap().parcels as usize;
        until("the spring is held", async || apply(SPRING, Op::set(COUNT, 0)).await.is_applied()).await;
        assert!(apply(RELAY, Op::set(COUNT, 0)).await.is_applied());
        // Nobody can lease the sink from now on.
        coordinator.crash();
        assert!(apply(SPRING, Op::set(TAP, 1)).await.is_applied());

        let mut backlog = 0;
        loop {
            sleep(Duration::from_secs(3)).await;
            if std::mem::replace(&mut backlog, waiting().await) == backlog {
                break;
            }
            // The relay may pass on a whole inbox before it hears that the sink's is fuller.
            assert!(backlog < 4 * INBOX_PARCELS, "{backlog}");
        }
        assert!(backlog >= 2 * INBOX_PARCELS, "{backlog}");
        assert!(apply(RELAY, Op::set(BELL, 1)).await.is_applied());
        let refusal = apply(RELAY, Op::set(BELL, 2)).await;
        assert!(matches!(&refusal, Outcome::Unavailable(why) if why.contains("inbox")), "{refusal:?}");
        assert_eq!(waiting().await, backlog + 1);

        assert!(apply(SPRING, Op::clear(TAP)).await.is_applied());
        let _coordinator = cluster.start_coordinator();
        until("all is delivered", async || waiting().await == 0).await;
        let sent = apply(SPRING, Op::Get(COUNT)).await.entry().unwrap().value;
        assert_eq!(apply(SINK, Op::Get(COUNT)).await.entry().unwrap().value, sent);
        assert!(apply(RELAY, Op::set(BELL, 2)).await.is_applied());
        assert_eq!(cluster.store().faults().await.unwrap().1, 0);
    });
}
