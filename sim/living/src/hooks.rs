//! What a game calls. Only here do decisions meet a step's context.

use leasehold_game::{Context, Failure, Json};
use leasehold_plan::Plan;
use leasehold_world::{Address, EntityId, Name, Op, Passage, Transaction, UnitId};

use crate::{
    Community, Living, Mail, Map, Order, Refused, Request, Settings,
    land::region_at,
    ledger::Ledger,
    limits::{REQUEST_BYTES, TITLE_BYTES},
    mail::{Asker, Letter, Task},
    seed,
    steward::Steward,
    storage::{OPENED, Storage, json},
};

/// Sends a request to the region that decides it, from any step. An entity has its own rights, and a chunk or
/// region has all. Unless it is refused at once, [`Living::replied`] follows exactly once.
pub fn ask<G: Living>(cx: &mut Context<'_, G>, request: Request) -> Result<(), Refused> {
    let actor = if let Address::Entity(entity) = cx.address() { Some(entity) } else { None };
    ask_as(cx, actor, request)
}

/// As [`ask`], with the rights of `actor`, or with all rights.
pub fn ask_as<G: Living>(
    cx: &mut Context<'_, G>,
    actor: Option<EntityId>,
    request: Request,
) -> Result<(), Refused> {
    let region = route(cx.plan(), &request)?;
    let task = Task::Ask(Asker { address: Some(cx.address()), actor }, request);
    cx.send(UnitId::Region(region), &Mail::from(Letter::Task(task)).into());
    Ok(())
}

/// For `Game::message`.
pub fn message<G: Living>(game: &G, cx: &mut Context<'_, G>, mail: Mail) {
    match (*mail.0, region_of(cx)) {
        (Letter::Answer(request, result), _) => game.replied(cx, request, result),
        (Letter::Task(task), Some(region)) => {
            open(game, cx, region);
            if let Err(refused) = decide(game, cx, region, |steward| steward.handle(task.clone())) {
                let gave_up = decide(game, cx, region, |steward| steward.give_up(task, refused));
                gave_up.expect("giving up needs no room");
            }
        }
        (Letter::Task(_), None) => tracing::warn!(to = %cx.address(), "mail for a region was passed on"),
    }
}

/// For `Game::catch_up`. In a region's step it works out the midnights, and in any other it does nothing.
pub fn catch_up<G: Living>(game: &G, cx: &mut Context<'_, G>, passage: Passage) {
    if let Some(region) = region_of(cx).filter(|_| !passage.days().is_empty())
        && let Err(refused) = decide(game, cx, region, |steward| steward.pass_days(passage.to.day()))
    {
        tracing::warn!(%region, "its days are put off until the next midnight: {refused}");
    }
}

/// For `Game::tick_region`. It makes the region's authored maps once, and after that only looks at one entry.
pub fn tick_region<G: Living>(game: &G, cx: &mut Context<'_, G>) {
    if let Some(region) = region_of(cx) {
        open(game, cx, region);
    }
}

/// For `Game::call`. The request is an [`Order`] for a region.
pub fn call<G: Living>(game: &G, cx: &mut Context<'_, G>, request: Json) -> Result<Json, Failure> {
    let order: Order = serde_json::from_value(request)?;
    let (region, time) = (region_of(cx).ok_or("send that to a region, as region/NAME")?, cx.world_time());
    open(game, cx, region);
    Ok(decide(game, cx, region, |steward| steward.obey(order, time))??)
}

/// The maps of the region whose step this is. Any other step gets none.
pub fn maps<G: Living>(cx: &Context<'_, G>) -> Vec<Map> {
    load(cx).map(|ledger| ledger.maps).unwrap_or_default()
}

/// The communities of the region whose step this is. Any other step gets none.
pub fn communities<G: Living>(cx: &Context<'_, G>) -> Vec<Community> {
    load(cx).map(|ledger| ledger.communities).unwrap_or_default()
}

pub(crate) fn route(plan: &Plan, request: &Request) -> Result<Name, Refused> {
    let region = match request {
        Request::Build(build) if build.title.len() > TITLE_BYTES => return Err(Refused::TooLarge),
        Request::Build(build) => match build.community {
            Some(community) if !plan.has_region(community.region) => community.region,
            _ => region_at(plan, build.spot)?,
        },
        Request::Act(community, _) | Request::Read { community, .. } => community.region,
        Request::Populate(region) => *region,
    };
    if json(request).len() > REQUEST_BYTES {
        return Err(Refused::TooLarge);
    }
    if plan.has_region(region) { Ok(region) } else { Err(Refused::UnknownRegion(region)) }
}

fn region_of<G: Living>(cx: &Context<'_, G>) -> Option<Name> {
    if let Address::Unit(UnitId::Region(region)) = cx.address() { Some(region) } else { None }
}

fn load<G: Living>(cx: &Context<'_, G>) -> Option<Ledger> {
    region_of(cx).and_then(|_| Storage(|object| cx.entry(object)).load())
}

/// Changes when there may be more to make. `None` if there is nothing, so that no region has to store that.
fn edition(settings: &Settings) -> Option<u32> {
    let names = settings.authored.iter().flat_map(|authored| {
        let corners = authored.plot.min.into_iter().chain(authored.plot.max).map(i64::cast_unsigned);
        authored.name.as_str().bytes().map(u64::from).chain(corners)
    });
    let has_work = settings.populates_itself || !settings.authored.is_empty();
    has_work.then(|| seed::digest(settings.populates_itself.into(), names) as u32)
}

fn open<G: Living>(game: &G, cx: &mut Context<'_, G>, region: Name) {
    let Some(edition) = edition(game.settings()) else { return };
    // Marked first, so that a region which is full does not try again on each tick.
    if cx.entry(OPENED).is_none_or(|entry| entry.value != edition)
        && cx.apply(Op::set(OPENED, edition)).is_applied()
    {
        match decide(game, cx, region, |steward| steward.open()) {
            Ok(refusals) => refusals.iter().for_each(|(map, refused)| {
                tracing::warn!(%region, %map, "an authored map is left out: {refused}");
            }),
            Err(refused) => tracing::warn!(%region, "its authored maps are left out: {refused}"),
        }
    }
}

/// Stores what a steward decides and then acts on it, or does nothing at all.
fn decide<G: Living, T>(
    game: &G,
    cx: &mut Context<'_, G>,
    region: Name,
    work: impl FnOnce(&mut Steward<'_, G>) -> T,
) -> Result<T, Refused> {
    let today = cx.world_time().day();
    let before = load(cx).unwrap_or_else(|| Ledger::starting_on(today));
    let mut steward = Steward::new(game, cx.plan(), region, today, before.clone());
    let result = work(&mut steward);
    let Steward { ledger, outbox, happenings, .. } = steward;
    let changes = Storage(|object| cx.entry(object)).changes(&before, &ledger);
    if !changes.is_empty()
        && let Some(reason) = cx.apply(Op::Transact(Transaction { conditions: Vec::new(), changes })).reason()
    {
        return Err(Refused::StorageFull(reason));
    }
    for (_, map) in ledger.maps.iter().enumerate().filter(|(index, map)| before.maps.get(*index) != Some(map))
    {
        cx.set_map(map.name.as_str(), map.space, map.plot.bounds(), &map.shown());
    }
    happenings.into_iter().for_each(|happening| game.happened(cx, happening));
    outbox.into_iter().for_each(|(to, letter)| cx.send(to, &Mail::from(letter).into()));
    Ok(result)
}
