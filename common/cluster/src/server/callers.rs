//! What a request's headers say of who sent it.

use std::net::IpAddr;

use axum::extract::Request;
use http::{
    Uri, Version,
    header::{AUTHORIZATION, HOST, ORIGIN},
    uri::Authority,
};

pub fn bearer_token(request: &Request) -> Option<&str> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub fn is_loopback_host(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// For a port on loopback that asks for no token: whether the caller is a program, or a page of this same port.
/// A browser sends any page's requests there, also under that page's own name once its DNS points here.
pub fn is_own_page(request: &Request) -> bool {
    let host = request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_own = |origin: &[u8]| {
        Uri::try_from(origin)
            .is_ok_and(|origin| origin.authority().is_some_and(|origin| Some(origin) == host.as_ref()))
    };
    // Browsers speak no HTTP/2 in plain text.
    let is_named_right = request.version() == Version::HTTP_2
        || host.as_ref().is_some_and(|host| is_loopback_host(host.host()));
    is_named_right && request.headers().get(ORIGIN).is_none_or(|origin| is_own(origin.as_bytes()))
}
