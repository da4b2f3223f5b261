//! Hands a target to libFuzzer, which `tests/fuzz/run` links in.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{fs, process, ptr, slice};

use crate::Target;

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *mut c_char,
        test: unsafe extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

thread_local!(static TARGET: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) });

unsafe extern "C" fn test(data: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer calls this with a live buffer, one call at a time, on the thread and for
    // the duration of `drive`, which owns the target.
    let (target, input) =
        unsafe { (&mut *TARGET.get().cast::<&mut Target>(), slice::from_raw_parts(data, length)) };
    if catch_unwind(AssertUnwindSafe(|| target(input))).is_err() {
        // libFuzzer saves the input on this signal.
        process::abort();
    }
    0
}

/// `arguments` are libFuzzer's, one to a line, and end with the corpus folder.
pub fn drive<'a>(
    arguments: &str,
    seeds: impl Iterator<Item = &'a Vec<u8>>,
    mut target: &mut Target,
) {
    let corpus = Path::new(arguments.lines().next_back().unwrap());
    fs::create_dir_all(corpus).unwrap();
    for (number, seed) in seeds.enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
    let words = ["fuzz"].into_iter().chain(arguments.lines());
    let mut words: Vec<_> = words.map(|word| CString::new(word).unwrap().into_raw()).collect();
    let mut count = words.len() as c_int;
    words.push(ptr::null_mut());
    TARGET.set((&raw mut target).cast());
    // SAFETY: the arguments are C strings that are never freed, followed by a null pointer.
    assert_eq!(unsafe { LLVMFuzzerRunDriver(&mut count, &mut words.as_mut_ptr(), test) }, 0);
}
