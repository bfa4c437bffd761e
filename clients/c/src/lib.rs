//! A C interface to [`leasehold_client::Player`]. `include/leasehold.h` is generated from this crate, so its
//! public items are described in C's terms.

#![expect(unsafe_code, reason = "it takes pointers from C")]
#![expect(clippy::missing_safety_doc, reason = "each function says what it needs of its pointers")]

mod batch;
mod boundary;
mod event;
mod network;
mod news;
mod player;

use std::ffi::c_char;

pub use boundary::Outcome;
use boundary::{guarded, required, text};
pub use event::{Cause, Chunk, Entity, Event, Pose, Text, Update};
use leasehold_client::Login;
pub use player::Player;

/// Rises with each change to this header that a compiled game would get wrong.
pub const ABI_VERSION: u32 = 1;

/// The LEASEHOLD_ABI_VERSION that the library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn leasehold_abi_version() -> u32 {
    ABI_VERSION
}

/// Why this thread's last failed call failed. It is never null, and is valid until another call fails on
/// this thread.
#[unsafe(no_mangle)]
pub extern "C" fn leasehold_last_error() -> *const c_char {
    boundary::last_error()
}

/// Starts to log in under any name, where guests are let in. It does not wait: `Joined` or `Closed` follows.
///
/// `urls` are gateways' player ports with commas between, such as "ws://127.0.0.1:7700". The caller owns
/// `*player`, and ends it with leasehold_free. After an error it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn leasehold_connect_guest(
    urls: *const c_char,
    name: *const c_char,
    player: *mut *mut Player,
) -> Outcome {
    // SAFETY: the caller passes what the header asks for.
    unsafe { connect(urls, player, || Ok(Login::guest(text("name", name)?))) }
}

/// As leasehold_connect_guest, with a JWT whose subject is the player's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn leasehold_connect_token(
    urls: *const c_char,
    token: *const c_char,
    player: *mut *mut Player,
) -> Outcome {
    // SAFETY: the caller passes what the header asks for.
    unsafe { connect(urls, player, || Ok(Login::token(text("token", token)?))) }
}

unsafe fn connect(
    urls: *const c_char,
    player: *mut *mut Player,
    login: impl FnOnce() -> boundary::Result<Login>,
) -> Outcome {
    // SAFETY: `player` is null or can be written, and `urls` is null or a C string.
    guarded(|| unsafe {
        let player = required("player", player)?;
        player.write(std::ptr::null_mut());
        player.write(Box::into_raw(Box::new(Player::connect(text("urls", urls)?, login()?)?)));
        Ok(())
    })
}

/// Replaces the token that is shown on reconnecting. That must not be a day past its expiry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn leasehold_renew_token(player: *mut Player, token: *const c_char) -> Outcome {
    // SAFETY: the caller passes what the header asks for.
    guarded(|| unsafe { required("player", player)?.as_mut().renew_token(text("token", token)?) })
}

/// Sends an input, now or once connected, and again after a reconnect until it is committed. It applies once.
///
/// `json` is the JSON form of the game's `Input`, of up to 1 KiB. Unless `number` is null, it is given the
/// input's number, which counts from 1. It never waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn leasehold_send(
    player: *mut Player,
    json: *const c_char,
    number: *mut u64,
) -> Outcome {
    // SAFETY: the caller passes what the header asks for.
    guarded(|| unsafe {
        let sent = required("player", player)?.as_mut().send(text("json", json)?)?;
        if !number.is_null() {
            number.write(sent);
        }
        Ok(())
    })
}

/// Fills `*update` with what has happened since the last poll. It never waits.
///
/// The events, and all that they point to, are valid until the next leasehold_poll or leasehold_free of this
/// player. Other calls leave them alone. A game that stops polling stays connected: changes to the view are
/// merged meanwhile, and the game's events are kept up to a limit (see `Lost`).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn leasehold_poll(player: *mut Player, update: *mut Update) -> Outcome {
    // SAFETY: the caller passes what the header asks for.
    guarded(|| unsafe {
        let update = required("update", update)?;
        update.write(Update::default());
        update.write(required("player", player)?.as_mut().poll());
        Ok(())
    })
}

/// Has the avatar stored, after the inputs that were sent. It does not wait: `Closed` follows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn leasehold_leave(player: *mut Player) -> Outcome {
    // SAFETY: the caller passes what the header asks for.
    guarded(|| unsafe { required("player", player)?.as_mut().leave() })
}

/// Ends the player and its thread. It must not be used again. Null is ignored.
///
/// A player who is still connected leaves first, for which this waits a quarter of a second at most.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn leasehold_free(player: *mut Player) {
    guarded(|| {
        if !player.is_null() {
            // SAFETY: it came from `connect`, and the caller gives it up.
            drop(unsafe { Box::from_raw(player) });
        }
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    #[test]
    fn the_committed_header_is_fresh() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
        let bindings = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
        let (mut fresh, path) = (Vec::new(), folder.join("include/leasehold.h"));
        bindings.generate().unwrap().write(&mut fresh);
        if env::var_os("LEASEHOLD_TEST_RECORD").is_some() {
            fs::write(&path, &fresh).unwrap();
        }
        assert!(fs::read(path).unwrap() == fresh, "run this test with LEASEHOLD_TEST_RECORD=1");
    }
}
