//! Other systems. The crate builds there, so that a program can say why it has no path.

use std::process::{Child, Command};
use std::time::Duration;

use crate::{Calibration, Conditions, Counters, End, Error};

pub(crate) fn acquire_privilege() -> Result<(), Error> {
    Err(Error::NotLinux)
}

pub(crate) enum Path {}

impl Path {
    pub(crate) fn new(_: &Conditions) -> Result<Self, Error> {
        Err(Error::NotLinux)
    }

    pub(crate) fn spawn(&self, _: End, _: Command) -> Result<Child, Error> {
        match *self {}
    }

    pub(crate) fn enter<T>(&self, _: End, _: impl FnOnce() -> T) -> Result<T, Error> {
        match *self {}
    }

    pub(crate) fn reseed(&self, _: u64) {}

    pub(crate) fn pause_loss(&self) {}

    pub(crate) fn wait_until_idle(&self, _: Duration) -> bool {
        match *self {}
    }

    pub(crate) fn take_counters(&self) -> Result<Counters, Error> {
        match *self {}
    }

    pub(crate) fn calibrate(&self) -> Result<Calibration, Error> {
        match *self {}
    }
}
