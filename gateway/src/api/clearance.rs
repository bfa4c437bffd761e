//! Who may make which call.

use axum::{
    extract::{Request, State},
    http::{Extensions, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};
use leasehold_cluster::server::{Visitor, bearer_token, is_own_page, refuse};
use leasehold_proto::token::Clearance;
use tonic::Status;

use crate::ApiTokens;

/// The least that a method needs. `Exchange` and `Time` ask for more when they change something.
fn needed_for(path: &str) -> Clearance {
    match path.strip_prefix("/leasehold.v1.") {
        None
        | Some(
            "World/Get"
            | "World/List"
            | "World/Watch"
            | "World/GetStatus"
            | "World/ListLeases"
            | "World/Audit"
            | "World/ListEntities"
            | "World/GetZone"
            | "World/Time"
            | "World/ListMaps"
            | "World/ListBans"
            | "Regions/ListRegions"
            | "Operations/GetOverview"
            | "Exchange/Exchange",
        ) => Clearance::Read,
        Some("World/Change" | "World/Transact" | "World/Send" | "Regions/OpenScope") => Clearance::Write,
        Some(_) => Clearance::Admin,
    }
}

pub fn require(needed: Clearance, call: &Extensions) -> Result<(), Status> {
    if call.get().is_some_and(|held: &Clearance| *held >= needed) {
        Ok(())
    } else {
        Err(Status::permission_denied(format!("this needs a token with --access {needed}")))
    }
}

pub async fn admit(State(tokens): State<Option<ApiTokens>>, mut request: Request, next: Next) -> Response {
    if request.uri().path().starts_with("/grpc.health.v1.Health/Check") {
        return next.run(request).await;
    }
    let held = match (&tokens, bearer_token(&request)) {
        (None, _) => Ok(Clearance::Admin),
        (Some(tokens), Some(token)) => tokens.check(token).map_err(|bad| bad.to_string()),
        (Some(_), None) => {
            Err("this needs a token: make one with `leasehold token`, and give it as --token".into())
        }
    };
    match held {
        Ok(held) => request.extensions_mut().insert(held),
        Err(reason) => return refuse("token", Status::unauthenticated(reason)),
    };
    request.extensions().get().map(Visitor::let_in);
    match require(needed_for(request.uri().path()), request.extensions()) {
        Ok(()) => next.run(request).await,
        Err(denied) => refuse("access", denied),
    }
}

pub async fn keep_out_foreign_pages(request: Request, next: Next) -> Response {
    if is_own_page(&request) {
        return next.run(request).await;
    }
    let reason = "without --api-secret, this port serves only its own page, as localhost or 127.0.0.1\n";
    (StatusCode::FORBIDDEN, reason).into_response()
}
