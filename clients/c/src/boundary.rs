//! Checks what comes from C, and turns errors and panics into codes.

use std::{
    any::Any,
    cell::RefCell,
    ffi::{CStr, CString, c_char},
    panic::{AssertUnwindSafe, catch_unwind},
    ptr::NonNull,
};

/// How a call ended. After any but `Ok` nothing was done, and leasehold_last_error says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Outcome {
    Ok,
    /// A null pointer, text that is not UTF-8, or an input that is too long or not JSON.
    BadArgument,
    /// Too much is under way, such as 256 inputs that are not yet committed. Try again later.
    Busy,
    /// The player is leaving, or the session has ended.
    Closed,
    /// The system refused a thread, or the library has a bug.
    Failed,
}

pub(crate) type Result<T> = std::result::Result<T, (Outcome, String)>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub(crate) fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|error| error.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub(crate) fn guarded(call: impl FnOnce() -> Result<()>) -> Outcome {
    let ended = catch_unwind(AssertUnwindSafe(call));
    let Err((outcome, reason)) = ended.unwrap_or_else(|panic| Err((Outcome::Failed, described(&*panic))))
    else {
        return Outcome::Ok;
    };
    let reason = CString::new(reason.replace('\0', " ")).unwrap_or_default();
    // It is gone if the call comes from a destructor, as the thread ends.
    LAST_ERROR.try_with(|error| error.replace(reason)).ok();
    outcome
}

fn described(panic: &(dyn Any + Send)) -> String {
    let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    format!("the library has a bug: {}", said.unwrap_or("it panicked"))
}

pub(crate) fn required<T>(name: &str, pointer: *mut T) -> Result<NonNull<T>> {
    NonNull::new(pointer).ok_or_else(|| (Outcome::BadArgument, format!("`{name}` is null")))
}

/// `pointer` must be null, or a C string that lasts for `'a`.
pub(crate) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller promises this of a pointer that is not null.
    let bytes = unsafe { CStr::from_ptr(required(name, pointer.cast_mut())?.as_ptr()) };
    bytes.to_str().map_err(|error| (Outcome::BadArgument, format!("`{name}` is not UTF-8: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        assert_eq!(guarded(|| panic!("told\0to")), Outcome::Failed);
        assert_eq!(unsafe { text("error", last_error()) }, Ok("the library has a bug: told to"));
    }
}
