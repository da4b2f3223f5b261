//! A world whose clock the test moves, so that it need not sleep to pass time.

use std::fs;

use ctxmgr_core::time::{self, CLOCK_VARIABLE};

use super::World;

impl World {
    /// Gives every program that is run from now on the clock of this world.
    pub fn with_clock(self) -> Self {
        let file = self.file("clock", "0");
        self.with_env(CLOCK_VARIABLE, file)
    }

    fn clock_shift(&self) -> i64 {
        fs::read_to_string(self.path("clock")).unwrap().parse().unwrap()
    }

    /// The time by the clock of this world.
    pub fn now(&self) -> i64 {
        time::now() + self.clock_shift()
    }

    /// Moves the clock forward, in running programs too.
    pub fn advance_clock(&self, millis: i64) {
        let next = self.file("clock.next", (self.clock_shift() + millis).to_string());
        fs::rename(next, self.path("clock")).unwrap();
    }
}
