//! Serves the files that a game has built in.

use axum::{
    Router,
    http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    routing::get,
};

/// Each file's name and bytes.
pub type Files = &'static [(&'static str, &'static [u8])];

const POLICY: &str = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'";

pub fn router(files: Files) -> Router {
    files.iter().fold(Router::new(), |router, &(name, bytes)| {
        let kind = mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream");
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (CACHE_CONTROL, "no-cache"),
        ];
        let file = get(move || std::future::ready((headers.clone(), bytes)));
        let router = router.route(&format!("/{name}"), file.clone());
        if name == "index.html" { router.route("/", file) } else { router }
    })
}
