//! Grants gems when the studio's payment webhook calls, with the payment's id as the key.

use leasehold::{Context, Failure, Game, Json, Site};
use serde::Deserialize;

pub struct Shop;

#[derive(Deserialize)]
struct Purchase {
    product: String,
}

impl Game for Shop {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    /// Its gems.
    type Private = u64;
    type Input = ();
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn call(&self, cx: &mut Context<'_, Self>, request: Json) -> Result<Json, Failure> {
        let bought = match serde_json::from_value::<Purchase>(request)?.product.as_str() {
            "pouch" => 100,
            "barrel" => 1200,
            _ => return Err("there is no such product".into()),
        };
        let mut buyer = cx.as_entity().ok_or("only a player can buy")?;
        let total = buyer.private().checked_add(bought).ok_or("the purse is full")?;
        buyer.edit_private(|gems| *gems = total);
        Ok(serde_json::json!({ "gems": total }))
    }
}
